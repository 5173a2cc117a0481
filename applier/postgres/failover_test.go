package postgres_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"redoline/applier"
)

// proxy stands between an applier and the route's database.
type proxy struct {
	url string
	// onCommit, once set, is called instead of passing the next COMMIT on.
	onCommit atomic.Pointer[func(pass func(), client net.Conn)]
}

func newProxy(t *testing.T, r *route) *proxy {
	address, err := url.Parse(r.url)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	server := address.Host
	address.Host, address.RawQuery = listener.Addr().String(), "sslmode=disable"
	p := &proxy{url: address.String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.relay(client, server)
		}
	}()
	return p
}

func (p *proxy) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
	}()
	for buffer := make([]byte, 1<<16); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		pass := func() { _, _ = server.Write(buffer[:n]) }
		if hook := p.onCommit.Load(); hook != nil && bytes.Contains(buffer[:n], []byte("COMMIT")) {
			p.onCommit.Store(nil)
			(*hook)(pass, client)
		} else {
			pass()
		}
	}
}

func (p *proxy) applier(r *route) *applier.Applier {
	behind := *r
	behind.url = p.url
	return behind.applier()
}

// A table with no key shows a change that is applied twice.
func startLedger(t *testing.T) (r *route, p *proxy, write func(), end func()) {
	r, ledger := newRoute(t), define("ledger", "n")
	p, n := newProxy(t, r), 0
	write = func() {
		n++
		r.commit(ins(ledger, fmt.Sprint(n), fmt.Sprint(n)))
		r.flush()
	}
	r.selects(ledger)
	write()
	end = r.serve(p.applier(r))
	r.awaitApplied()
	return r, p, write, end
}

func TestCommitOfUnknownOutcome(t *testing.T) {
	t.Parallel()
	r, p, write, end := startLedger(t)
	defer end()
	for _, arrives := range []bool{true, false} {
		p.onCommit.Store(new(func(pass func(), client net.Conn) {
			if client.Close(); arrives {
				pass()
			}
		}))
		write()
		r.awaitApplied()
	}
	write()
	r.awaitApplied()
	r.expect("TABLE ledger", "1 2 3 4")
}

func TestStandbyTakesOverFromAFrozenLeader(t *testing.T) {
	t.Parallel()
	r, p, write, end := startLedger(t)
	defer end()
	frozen, thaw := make(chan struct{}), make(chan struct{})
	wake := sync.OnceFunc(func() { close(thaw) })
	defer wake()
	p.onCommit.Store(new(func(pass func(), _ net.Conn) {
		close(frozen)
		<-thaw
		pass()
	}))
	write()
	<-frozen
	standby, target := r.applier(), r.target()
	target.SetFrozenAfter(500 * time.Millisecond)
	standby.Target = target
	endStandby := r.serve(standby)
	defer endStandby()
	r.awaitApplied()
	wake()
	endStandby()
	write()
	r.awaitApplied()
	r.expect("TABLE ledger", "1 2 3")
}

func TestPositionIsComparedAndSet(t *testing.T) {
	t.Parallel()
	r := newRoute(t)
	session, err := r.target().Lead(t.Context())
	must(t, err)
	defer session.Close()
	r.exec("UPDATE redoline_control.tasks SET next_offset = 9")
	tx, err := session.Begin(t.Context(), session.Position())
	if err == nil {
		err = tx.Commit(t.Context(), applier.Progress{})
	}
	if err == nil || r.status().Offset != 9 {
		t.Errorf("a stale writer committed: %v", err)
	}
}

func TestFailoverToAReplicaThatIsBehind(t *testing.T) {
	t.Parallel()
	r, _, write, end := startLedger(t)
	defer end()
	r.exec("CREATE TEMP TABLE backup AS TABLE redoline_control.tasks")
	write()
	r.awaitApplied()

	database := r.db.Config().Database
	r.exec("ALTER DATABASE " + database + " SET default_transaction_read_only = on")
	r.exec("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'redoline %'")
	write()
	r.await("a try at the reader", func() bool { return strings.Contains(r.log.String(), "read only") })
	r.exec("DELETE FROM ledger WHERE n > 1; DELETE FROM redoline_control.tasks; INSERT INTO redoline_control.tasks TABLE backup")
	r.exec("ALTER DATABASE " + database + " RESET default_transaction_read_only")
	r.awaitApplied()
	r.expect("TABLE ledger", "1 2 3")
}

func TestIdleTaskWritesLittle(t *testing.T) {
	t.Parallel()
	r, _, _, end := startLedger(t)
	defer end()
	r.exec(`CREATE TABLE writes (); CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO app.writes DEFAULT VALUES; RETURN NULL; END';
		CREATE TRIGGER note AFTER UPDATE ON redoline_control.tasks EXECUTE FUNCTION note()`)
	offset := r.status().Offset
	r.await("the offset for lag tools", func() bool {
		r.watermark("")
		r.flush()
		offsets, err := kadm.NewClient(r.client).FetchOffsets(t.Context(), applier.ConsumerGroup(r.task))
		committed, _ := offsets.Lookup(r.task.Changes(), 0)
		return err == nil && committed.At >= offset
	})
	end()
	r.expect("SELECT count(*) FROM writes", "0")
	r.watermark("")
	r.apply()
	if got := r.status().Offset; got != r.sequence {
		t.Errorf("the bookmark is at %d of %d", got, r.sequence)
	}
}

func TestUnfinishedTransactionIsLeft(t *testing.T) {
	t.Parallel()
	r, emp := newRoute(t), define("emp", "id*")
	r.memory = tiny
	r.selects(emp)
	r.commit(ins(emp, "a", "1"))
	r.publish([]entry{ins(emp, "b", "2"), ins(emp, "c", "3")}, false)
	r.apply()
	r.expect("TABLE emp", "1")
}
