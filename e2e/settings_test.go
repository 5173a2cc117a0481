package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/server"
	"redoline/pkg/dms"
)

func settingsFile(t *testing.T, text string) string {
	return writeFile(t, filepath.Join(t.TempDir(), "settings.json"), text)
}

// endpointOf returns the keys that DMS has for a URL.
func endpointOf(t *testing.T, address string) string {
	u, err := url.Parse(address)
	must(t, err)
	password, _ := u.User.Password()
	return fmt.Sprintf(`"ServerName": %q, "Port": %s, "DatabaseName": %q, "Username": %q, "Password": %q`, u.Hostname(), u.Port(), u.Path[1:], u.User.Username(), password)
}

func TestPlanGivesEachSettingAVerdict(t *testing.T) {
	t.Parallel()
	file := settingsFile(t, "\uFEFF"+`{"TargetMetadata": {"LobMaxSize": "32", "SuportLobs": false}, "ValidationSettings": {"ValidationOnly": true}}`)
	result, _ := harness.Run(t.Context(), programs.Redoline("plan", "--json", "--reader", "binary", "--task-settings", file,
		"--source-settings", "useLogminerReader=Y;password=sesame", "--target-settings", `{"ConnectionTimeout": 5}`))
	var plan struct{ Settings dms.Report }
	must(t, json.Unmarshal([]byte(result.Stdout), &plan))
	var verdicts []string
	for _, e := range plan.Settings {
		verdicts = append(verdicts, e.Key+" "+string(e.Verdict))
	}
	const want = "TargetMetadata.LobMaxSize accepted, TargetMetadata.SuportLobs unknown, ValidationSettings.ValidationOnly refused, " +
		"Password honoured, UseLogminerReader accepted, ConnectionTimeout honoured"
	if got := strings.Join(verdicts, ", "); got != want || result.Status != 2 || !strings.Contains(result.Stderr, "never write") || strings.Contains(result.Stdout, "sesame") {
		t.Errorf("got %s\n%+v", got, result)
	}
}

func TestEndpointSettingsStandInForFlags(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "")
	l.oracle.FailNext(server.Failure{Match: "DBMS_LOGMNR", Code: 1031, Times: 1 << 20})
	l.sql(createT)
	endpoints := settingsFile(t, `{"Endpoints": [
		{"EndpointType": "SOURCE", "EngineName": "oracle", `+endpointOf(t, l.primary)+`, "ExtraConnectionAttributes": "useLogminerReader=N;useBfile=Y;retryInterval=1"},
		{"EndpointType": "TARGET", "EngineName": "postgres", `+endpointOf(t, l.target)+`,
		 "PostgreSQLSettings": {"AfterConnectScript": "CREATE TABLE IF NOT EXISTS public.greeted ()", "ConnectionTimeout": 20}}]}`)
	tasks := settingsFile(t, fmt.Sprintf(`{"ReplicationTasks": [{"ReplicationTaskIdentifier": "other"},
		{"ReplicationTaskIdentifier": %q, "MigrationType": "cdc", "ReplicationTaskSettings": %s}]}`, l.task, strconv.Quote(`{"Loging": {}}`)))
	l.sql(insert(1))
	flags := []string{"--tables", "APP.%", "--source-settings", endpoints, "--target-settings", endpoints, "--task-settings", tasks}
	p := l.startBare("run", flags...)
	l.awaitLog(p, "capturing")
	l.sql(insert(2))
	l.awaitRows(p, ids, "2")
	l.expect("SELECT count(*) FROM public.greeted", "0")
	if n := strings.Count(p.Stderr.String(), "did you mean Logging?"); n != 1 {
		t.Errorf("the notice was logged %d times", n)
	}
	l.ends(l.startBare("check", flags...), 0, "did you mean Logging?")
}

func TestTaskSettingsShapeALoad(t *testing.T) {
	t.Parallel()
	l := newLoading(t, server.Options{}, "binary", "--task-settings", settingsFile(t, `{
		"TargetMetadata": {"TargetSchema": "pay", "SupportLobs": false},
		"FullLoadSettings": {"TargetTablePrepMode": "TRUNCATE_BEFORE_LOAD", "StopTaskCachedChangesApplied": true, "MaxFullLoadSubTasks": 2},
		"CharacterSetSettings": {"CharacterReplacements": [{"SourceCharacterCodePoint": 62, "TargetCharacterCodePoint": "2F"}]},
		"ControlTablesSettings": {"ControlSchema": "ops"}}`), "--source-settings", "trimSpaceInChar=true")
	l.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, code CHAR(5), note CLOB);\nINSERT INTO t VALUES (1, 'abc', 'long');\nCOMMIT;")
	l.exec("CREATE SCHEMA pay; CREATE TABLE pay.t (id int PRIMARY KEY, code text); INSERT INTO pay.t VALUES (9, 'old')")
	l.stops("run", 1, "--yes")
	l.expect("TABLE pay.t", "9|old")
	l.ends(l.start("run", "--yes"), 0)
	l.expect("TABLE pay.t", "1|a/c")
	l.expect("SELECT task_name FROM ops.awsdms_status", l.task)

	p := l.start("run", "--yes")
	l.sql("INSERT INTO t VALUES (2, 'b', 'long');\nCOMMIT;")
	l.awaitRows(p, "TABLE pay.t ORDER BY id", "1|a/c\n2|/")
}

func TestOtherPrepModes(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string]string{"DO_NOTHING": "1|mine\n9|mine", "DROP_AND_CREATE": "1"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			l := newLoading(t, server.Options{}, "binary", "--task-settings", settingsFile(t, `{"FullLoadSettings": {"TargetTablePrepMode": "`+mode+`"}}`))
			l.sql(createT + insert(1))
			l.exec("CREATE SCHEMA app; CREATE TABLE app.t (id int PRIMARY KEY, whose text DEFAULT 'mine'); INSERT INTO app.t VALUES (9)")
			l.catchUp("run", "--yes")
			l.expect("TABLE app.t ORDER BY id", want)
		})
	}
}

func TestLossyPoliciesActOnlyUnderTheOptIn(t *testing.T) {
	t.Parallel()
	const lossy = `"ErrorBehavior": {"ApplyErrorDeletePolicy": "SUSPEND_TABLE"}, "ChangeProcessingDdlHandlingPolicy": {"HandleSourceTableDropped": true}`
	l := newLoading(t, server.Options{}, "binary", "--tables", "APP.T,APP.GONE")
	l.sql(createT + insert(1) + "CREATE TABLE gone (id NUMBER(9));")
	l.catchUp("run")
	l.exec("DELETE FROM app.t")
	l.sql("DELETE FROM t;\nCOMMIT;\n" + insert(2) + "DROP TABLE gone;")
	l.ends(l.start("run", "--until-caught-up", "--task-settings", settingsFile(t, "{"+lossy+"}")), 1, "HonourErrorPolicies", "lacks a row")

	p := l.start("run", "--task-settings", settingsFile(t, "{"+lossy+`, "Redoline": {"HonourErrorPolicies": true}}`))
	l.awaitRows(p, "SELECT to_regclass('app.gone')", "NULL")
	l.expect("SELECT count(*) FROM app.t", "0")
	l.expect("SELECT table_name FROM redoline_control.awsdms_suspended_tables", "t")
	l.ends(l.startBare("reload", "--tables", "app.t", "--yes"), 0)
	l.awaitRows(p, ids, "2")
	l.sql(insert(3))
	l.awaitRows(p, ids, "2,3")
}

func TestSourceSettingsReachASMAndMappings(t *testing.T) {
	t.Parallel()
	oracle := server.ForTest(t, server.Options{ASM: true})
	asm, err := url.Parse(oracle.Primary.ASMURL())
	must(t, err)
	password, _ := asm.User.Password()
	l := &live{newRoute(t, "--source", oracle.URL(), "--source-settings",
		fmt.Sprintf("useBfile=Y;asm_server=%s%s;asm_user=%s;asmPassword=%s;escapeCharacter=#", asm.Host, asm.Path, asm.User.Username(), password),
		"--table-mappings", settingsFile(t, `{"rules": [{"rule-type": "selection", "rule-id": 1, "rule-name": "1", "rule-action": "include",
			"object-locator": {"schema-name": "APP", "table-name": "A#_%"}}]}`)), oracle, oracle.URL()}
	l.sql("CREATE TABLE a_b (id NUMBER(9));\nCREATE TABLE axb (id NUMBER(9));")
	p := l.run()
	l.sql("INSERT INTO a_b VALUES (1);\nCOMMIT;")
	l.awaitRows(p, `TABLE "APP"."A_B"`, "1")
	l.expect("SELECT tablename FROM pg_tables WHERE schemaname = 'APP'", "A_B")
}

func TestLogPathsAreReplaced(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary", "--local-logs", "/moved/=/", "--source-settings",
		"replacePathPrefix=true;oraclePathPrefix=/;usePathPrefix=/moved/;useAlternateFolderForOnline=true;archivedLogDestId=1")
	l.sql(createT)
	p := l.run()
	l.sql(insert(1))
	l.awaitRows(p, ids, "1")
	l.ends(l.start("check"), 0)
	l.ends(l.start("check", "--local-logs", "/moved/=/absent/"), 1, "/moved/")
}

func TestSslModeIsNeverWeakened(t *testing.T) {
	t.Parallel()
	l := newLive(t, server.Options{}, "binary")
	l.sql(createT)
	l.ends(l.start("check"), 0)
	l.ends(l.start("check", "--source", l.primary+"?connect_timeout=1", "--source-settings", "sslMode=verify-ca"), 1, "error: ", "oracle://")
	l.ends(l.start("check", "--source", l.target, "--source-settings", "sslMode=require"), 2, "for an Oracle source")
	l.target, _, _ = strings.Cut(l.target, "?")
	l.ends(l.start("check", "--target-settings", "sslMode=require"), 1, "TLS")
}
