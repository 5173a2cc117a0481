//go:build interop

package e2e_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"redoline/e2e/fakeaws"
	"redoline/e2e/harness"
	"redoline/e2e/orasim/server"
	"redoline/e2e/pki"
	"redoline/e2e/services"
	"redoline/pkg/topics"
)

// secretMark is in every password here, and must be in no output.
const secretMark = "Zq9x"

// vault is a broker and a database that grant only what docs/security.md lists.
type vault struct {
	manual    string
	authority *pki.Authority
	broker    *services.Kafka
	secure    string
	kafka     *kgo.Client
	postgres  *services.Postgres
	// secrets is the folder of the passwords' files, which are named for their users.
	secrets string
	granted []acl
	// created also counts the applier's ACLs that the sink gets.
	created int
}

// acl is one operation in a row of the manual's table.
type acl struct{ who, resource, name, operation string }

// mechanisms gives each kind of SASL a user.
var mechanisms = map[string]string{"capture": "scram-sha-512", "applier": "scram-sha-256", "subscriber": "plain", "retire": "scram-sha-512", "sink": "scram-sha-512"}

func newVault(t *testing.T) *vault {
	v := &vault{manual: readFile(t, "../docs/security.md"), authority: pki.New(t), secrets: t.TempDir()}
	host := v.authority.Issue("127.0.0.1")
	files := services.ServerTLS{CA: v.authority.Cert, Cert: host.Cert, Key: host.Key}
	var err error
	v.broker, v.secure, err = services.StartSecureKafka(t.Context(), files, "subscriber", secretMark)
	must(t, err)
	t.Cleanup(func() { must(t, v.broker.Stop()) })
	v.postgres, err = services.StartSecurePostgres(t.Context(), files)
	must(t, err)
	t.Cleanup(func() { must(t, v.postgres.Stop()) })
	v.kafka, err = kgo.NewClient(kgo.SeedBrokers(v.broker.Addr()))
	must(t, err)
	t.Cleanup(v.kafka.Close)
	for who := range mechanisms {
		v.setKafkaPassword(t, who, secretMark)
		v.keep(t, who, secretMark)
	}
	return v
}

func (v *vault) keep(t *testing.T, who, password string) {
	writeFile(t, filepath.Join(v.secrets, who), password+"\n")
}

func (v *vault) setKafkaPassword(t *testing.T, who, password string) {
	mechanism := kadm.ScramSha512
	if mechanisms[who] == "scram-sha-256" {
		mechanism = kadm.ScramSha256
	}
	altered, err := kadm.NewClient(v.kafka).AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: who, Mechanism: mechanism, Iterations: 4096, Password: password}})
	must(t, errors.Join(err, altered.Error()))
}

var aclRow = regexp.MustCompile("(?m)^\\| (\\w+) \\| (Topic|Group|TransactionalId) \\| `(.+)` \\| (.+) \\|$")

// allow creates the manual's ACLs for a task, and waits until the broker has them.
func (v *vault) allow(r *route) {
	request := kmsg.NewPtrCreateACLsRequest()
	for _, row := range aclRow.FindAllStringSubmatch(v.manual, -1) {
		for operation := range strings.SplitSeq(row[4], ", ") {
			name, prefixed := strings.CutSuffix(strings.ReplaceAll(row[3], "TASK", r.task), "*")
			c := kmsg.CreateACLsRequestCreation{ResourceName: name, Principal: "User:" + row[1], Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow}
			if c.ResourcePatternType = kmsg.ACLResourcePatternTypeLiteral; prefixed {
				c.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
			}
			must(r, errors.Join(c.ResourceType.UnmarshalText([]byte(row[2])), c.Operation.UnmarshalText([]byte(operation))))
			request.Creations = append(request.Creations, c)
			v.granted = append(v.granted, acl{row[1], c.ResourceType.String(), name, c.Operation.String()})
			if row[1] == "applier" {
				c.Principal = "User:sink"
				request.Creations = append(request.Creations, c)
			}
		}
	}
	created, err := request.RequestWith(r.Context(), v.kafka)
	must(r, err)
	for _, result := range created.Results {
		must(r, kerr.ErrorForCode(result.ErrorCode))
	}
	v.created += len(created.Results)
	all := kadm.NewACLs().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Allow().AllowHosts().Operations()
	r.await("the broker has the ACLs", func() bool {
		found, err := kadm.NewClient(v.kafka).DescribeACLs(r.Context(), all)
		return err == nil && len(found[0].Described) == v.created
	})
}

// as returns the flags with which a user logs in to Kafka.
func (v *vault) as(who string, more ...string) []string {
	own := v.authority.Issue(who)
	return append([]string{"--kafka", v.secure, "--kafka-ca", v.authority.Cert, "--kafka-cert", own.Cert, "--kafka-key", own.Key,
		"--kafka-sasl", mechanisms[who], "--kafka-user", who, "--kafka-password", "file:" + filepath.Join(v.secrets, who)}, more...)
}

// database makes one that is closed to all, runs setup and then the manual's
// statements for a role there, and returns the superuser's way in.
func (v *vault) database(t *testing.T, name, setup, role string) *route {
	url, err := v.postgres.NewDatabase(name)
	must(t, err)
	grants := regexp.MustCompile("(?s)```sql\n(CREATE ROLE " + role + " .*?)```").FindStringSubmatch(v.manual)
	admin := &route{T: t, target: url}
	admin.expect("REVOKE ALL ON DATABASE "+name+" FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC;"+setup+grants[1], "")
	admin.expect(fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'", role, secretMark), "")
	v.keep(t, role, secretMark)
	return admin
}

func (v *vault) url(role, database string) string {
	own := v.authority.Issue(role)
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=verify-full&sslrootcert=%s&sslcert=%s&sslkey=%s&password_from=file:%s",
		role, v.postgres.Addr(), database, v.authority.Cert, own.Cert, own.Key, filepath.Join(v.secrets, role))
}

// discreet is [route.ends] for output that must hold no password.
func (r *route) discreet(p *harness.Process, status int, phrases ...string) {
	r.Helper()
	if result := r.ends(p, status, phrases...); strings.Contains(result.Stdout+result.Stderr, secretMark) {
		r.Errorf("a password is in the output:\n%s%s", result.Stdout, result.Stderr)
	}
}

func (r *route) finish(running ...*harness.Process) {
	r.Helper()
	for _, p := range running {
		p.Signal(syscall.SIGTERM)
		r.discreet(p, 0)
	}
}

func TestInteropLeastRights(t *testing.T) {
	v := newVault(t)
	target := v.database(t, "hr", "", "redoline_apply")
	t.Run("from PostgreSQL", func(t *testing.T) { v.fromPostgres(t, target.target) })
	t.Run("from Oracle", func(t *testing.T) { v.fromOracle(t, target.target) })
	t.Run("to topics", v.toTopics)
	if !t.Failed() {
		v.audit(t)
	}
	t.Run("refusals", v.refusals)
}

const shopSQL = `CREATE ROLE shop_owner; CREATE SCHEMA app AUTHORIZATION shop_owner; SET ROLE shop_owner;
	CREATE TABLE app.customers (id int PRIMARY KEY, name text UNIQUE);
	CREATE TABLE app.orders (id serial PRIMARY KEY, customer int REFERENCES app.customers, total numeric);
	INSERT INTO app.customers SELECT n, 'customer ' || n FROM generate_series(1, 1000) n;
	INSERT INTO app.orders (customer, total) SELECT 1 + n % 1000, n FROM generate_series(1, 20000) n; RESET ROLE;`

func (v *vault) fromPostgres(t *testing.T, targetAdmin string) {
	source, target := v.database(t, "shop", shopSQL, "redoline_capture"), &route{T: t, target: targetAdmin}
	from := []string{"--source", v.url("redoline_capture", "shop"), "--tables", "app.%"}
	r := newRoute(t, append(from, "--mode", "full-load-and-cdc")...)
	r.target = v.url("redoline_apply", "hr")
	v.allow(r)
	r.discreet(r.start("check", v.as("capture")...), 0, "ready")
	capturer, writer := r.start("capture", v.as("capture", "--chunk-size", "256KiB")...), r.start("apply", v.as("applier", "--memory", "1MB")...)
	change := func(sql string) {
		t.Helper()
		source.expect(sql, "")
		const sum = "SELECT count(*), sum(hashtext(o::text || c::text)) FROM app.orders o JOIN app.customers c ON c.id = customer"
		want, err := source.query(sum)
		must(t, err)
		r.await("the target equals the source", func() bool { got, _ := target.query(sum); return got == want }, capturer, writer)
	}
	change("UPDATE app.orders SET total = 0 WHERE id = 1")
	change("UPDATE app.orders SET total = total + 1; UPDATE app.customers SET name = name || '!'")
	change("ALTER TABLE app.orders ADD note text; UPDATE app.orders SET note = 'new' WHERE id < 10")

	// The servers get their new passwords first, and the files only once the old ones are refused.
	const next = secretMark + "-next"
	v.setKafkaPassword(t, "capture", next)
	v.setKafkaPassword(t, "applier", next)
	for _, p := range []*harness.Process{capturer, writer} {
		r.awaitLog(p, "SASL_AUTHENTICATION_FAILED")
	}
	source.expect("INSERT INTO app.orders (customer) VALUES (1)", "")
	v.keep(t, "capture", next)
	v.keep(t, "applier", next)
	change("INSERT INTO app.orders (customer) VALUES (2)")
	source.expect(fmt.Sprintf("ALTER ROLE redoline_capture PASSWORD '%s'; ALTER ROLE redoline_apply PASSWORD '%[1]s'", next), "")
	source.expect("SELECT count(pg_terminate_backend(pid)) > 1 FROM pg_stat_activity WHERE usename LIKE 'redoline\\_%'", "t")
	source.expect("INSERT INTO app.orders (customer) VALUES (3)", "")
	for _, p := range []*harness.Process{capturer, writer} {
		r.awaitLog(p, "password authentication failed")
	}
	v.keep(t, "redoline_capture", next)
	v.keep(t, "redoline_apply", next)
	change("DELETE FROM app.orders WHERE id % 7 = 0")

	r.discreet(r.start("validate", v.as("applier", from...)...), 0)
	_, err := harness.Run(t.Context(), programs.Redoline(append([]string{"reload", "--task", r.task}, v.as("applier", "--tables", "app.%", "--yes")...)...))
	must(t, err)
	r.await("the reload is over", func() bool { return strings.Count(writer.Stderr.String(), "table is live") >= 4 }, capturer, writer)
	change("DELETE FROM app.orders WHERE id % 5 = 0")
	r.discreet(r.start("status", v.as("applier")...), 0)
	r.discreet(r.start("tail", v.as("subscriber", "--until-caught-up")...), 0, "app.orders")
	r.discreet(r.start("cutover", v.as("applier", append(from, "--quiet-for", "1s", "--yes")...)...), 0)
	r.finish(writer, capturer)
	v.topicsHoldNoSecret(r)
	v.statusAsksAboutAnOpenTransaction(r)
	r.discreet(r.start("retire", v.as("retire", "--yes", from[0], from[1])...), 0)
}

// statusAsksAboutAnOpenTransaction keeps one open, which a running capture does only for moments.
func (v *vault) statusAsksAboutAnOpenTransaction(r *route) {
	task := topics.Task{Name: r.task, Brokers: []string{v.broker.Addr()}}
	holder, err := task.Client(kgo.TransactionalID(task.ID()))
	must(r, err)
	defer holder.Close()
	must(r, holder.BeginTransaction())
	must(r, holder.ProduceSync(r.Context(), &kgo.Record{Topic: task.Changes()}).FirstErr())
	asked := regexp.MustCompile(`User:applier is Allowed operation = DESCRIBE .*TransactionalId:LITERAL:` + task.ID() + ` for request = DescribeTransactions`)
	earlier := len(readFile(r, v.broker.LogFile()))
	watcher := r.start("status", v.as("applier", "--watch")...)
	r.await("status has asked the coordinator", func() bool { return asked.MatchString(readFile(r, v.broker.LogFile())[earlier:]) }, watcher)
	must(r, holder.EndTransaction(r.Context(), kgo.TryAbort))
	r.finish(watcher)
}

func (v *vault) topicsHoldNoSecret(r *route) {
	task := topics.Task{Name: r.task, Brokers: []string{v.broker.Addr()}}
	for _, topic := range []string{task.State(), task.Plans(), task.Changes()} {
		extent, err := task.Describe(r.Context(), topic)
		must(r, err)
		cursor, err := task.Read(topic, extent.Start)
		must(r, err)
		for next := extent.Start; next < extent.End; {
			records, err := cursor.Poll(r.Context())
			must(r, err)
			if slices.ContainsFunc(records, func(record *kgo.Record) bool { return bytes.Contains(record.Value, []byte(secretMark)) }) {
				r.Errorf("a password is in %s", topic)
			}
			next = records[len(records)-1].Offset + 1
		}
		cursor.Close()
	}
}

// fromOracle parks a transaction, with the source's password in a mock of Secrets Manager.
func (v *vault) fromOracle(t *testing.T, targetAdmin string) {
	fakeaws.Start(t).Put("prod/oracle", `{"username": "APP", "password": "`+server.Password+`"}`)
	l := newLive(t, server.Options{}, "logminer", "--mode", "full-load-and-cdc")
	l.source[1], l.target = strings.Replace(l.source[1], ":"+server.Password+"@", "@", 1)+"?password_from=aws-secret:prod/oracle", v.url("redoline_apply", "hr")
	v.allow(l.route)
	l.sql(createT + insert(1))
	capturer, writer := l.start("capture", v.as("capture")...), l.start("apply", v.as("applier")...)
	target := &live{route: &route{T: t, target: targetAdmin, patience: l.patience}}
	target.awaitRows(writer, ids, "1")
	open := l.begin("INSERT INTO t VALUES (2);")
	must(t, l.oracle.SwitchLogs())
	l.awaitLog(capturer, "parked")
	must(t, open.Run(t.Context(), "COMMIT;"))
	target.awaitRows(writer, ids, "1,2")
	trimmed := regexp.MustCompile(`Allowed operation = DELETE .*` + l.task + `\.parked`)
	l.await("the parked topic is trimmed", func() bool { return trimmed.MatchString(readFile(t, v.broker.LogFile())) }, capturer)
	l.finish(writer, capturer)
	target.expect("SELECT tableowner FROM pg_tables WHERE tablename = 't'", "redoline_apply")
}

// toTopics has the sink create a table's topic, find it again, and read it back for a truncate.
func (v *vault) toTopics(t *testing.T) {
	l := newLive(t, server.Options{}, "binary", "--mode", "full-load-and-cdc")
	l.target = "kafka://" + v.secure + "?format=json"
	v.allow(l.route)
	l.sql(createT + insert(1))
	capturer, writer := l.start("capture", v.as("capture")...), l.start("apply", v.as("sink")...)
	l.awaitLog(writer, "a table is live")
	l.finish(writer)
	writer = l.start("apply", v.as("sink")...)
	l.sql("TRUNCATE TABLE t;\n" + insert(2))
	reader, err := topics.Task{Brokers: []string{v.broker.Addr()}}.Client(kgo.ConsumeTopics(l.task+".app.t"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(t, err)
	defer reader.Close()
	var tombstones, rows int
	l.await("the topic has both rows and a tombstone", func() bool {
		reader.PollFetches(nil).EachRecord(func(record *kgo.Record) { //nolint:staticcheck // With no context it does not wait.
			if record.Value == nil {
				tombstones++
			} else if bytes.Contains(record.Value, []byte(`"after":{`)) {
				rows++
			}
		})
		return rows == 2 && tombstones == 1
	}, capturer, writer)
	l.finish(writer, capturer)
}

// audit requires that the broker denied nothing, and that each line of the manual was needed.
func (v *vault) audit(t *testing.T) {
	log := readFile(t, v.broker.LogFile())
	denied := regexp.MustCompile(`User:\w+ is Denied .* for request = \w+`).FindAllString(log, -1)
	for _, lack := range slices.Compact(slices.Sorted(slices.Values(denied))) {
		t.Errorf("the manual lacks an ACL: %s", lack)
	}
	task := regexp.MustCompile(`test\w+`)
	used := map[acl]bool{}
	for _, m := range regexp.MustCompile(`User:(\w+) is Allowed operation = (\w+) .*resourceType=(\w+), resourceName=([^,]+),`).FindAllStringSubmatch(log, -1) {
		used[acl{m[1], m[3], task.ReplaceAllString(m[4], "TASK"), m[2]}] = true
	}
	for _, a := range v.granted {
		if a.name = task.ReplaceAllString(a.name, "TASK"); !used[a] {
			t.Errorf("the manual asks for %+v, which was never used", a)
		}
	}
}

func (v *vault) refusals(t *testing.T) {
	r := generate(t, "--changes", "100").route(t)
	r.target = v.url("redoline_apply", "hr")
	stranger := pki.New(t).Issue("capture")
	refused := func(command, phrase string, flags ...string) {
		t.Helper()
		r.discreet(r.start(command, flags...), 1, phrase, "Remedy:")
	}
	refused("capture", "the ACLs of docs/security.md", v.as("capture")...)
	refused("apply", "the ACLs of docs/security.md", v.as("applier")...)
	v.allow(r)
	r.discreet(r.start("capture", v.as("capture", "--until-caught-up")...), 0)
	refused("capture", "the ACLs of docs/security.md", v.as("applier")...)
	refused("capture", "correct --kafka-user", v.as("capture", "--kafka-password", secretMark+"-wrong")...)
	refused("capture", "correct --kafka-user", v.as("capture", "--kafka-sasl", "scram-sha-256")...)
	refused("capture", "with --kafka-ca", v.as("capture", "--kafka-ca", stranger.Cert)...)
	refused("capture", "--kafka-cert", v.as("capture", "--kafka-cert", stranger.Cert, "--kafka-key", stranger.Key)...)
	refused("capture", "--kafka-sasl", v.as("capture")[:8]...)
	refused("capture", "--kafka-tls", "--kafka", v.secure)
	refused("capture", "--kafka-tls", "--kafka", v.broker.Addr(), "--kafka-tls")
	for option, phrase := range map[string]string{
		"sslrootcert=" + stranger.Cert:                         "as sslrootcert",
		"sslcert=" + stranger.Cert + "&sslkey=" + stranger.Key: "sslcert and sslkey",
		"sslmode=disable":                                      "pg_hba.conf",
		"password_from=env:HOME":                               "correct the user and password",
	} {
		refused("apply", phrase, v.as("applier", "--target", r.target+"&"+option)...)
	}
	must(t, os.Remove(filepath.Join(v.secrets, "redoline_apply")))
	r.discreet(r.start("apply", v.as("applier")...), 2, "secret file:", "Remedy:")
}
