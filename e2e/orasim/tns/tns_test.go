package tns_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"

	"redoline/e2e/orasim/tns"
	"redoline/e2e/orasim/tns/tnstest"
)

var content = bytes.Repeat([]byte("0123456789"), 100_000)

func open(t *testing.T, url string) *sql.DB {
	db := sql.OpenDB(goora.NewConnector(url))
	t.Cleanup(func() { db.Close() })
	return db
}

func serve(t *testing.T, s tns.Session) *sql.DB {
	address := tnstest.Start(t, &tns.Server{Handler: tnstest.Shared(s)})
	return open(t, tnstest.URL(address)+"?SERVER+LOCATION=UTC&PREFETCH_ROWS=10")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func code(err error) int {
	if e, ok := errors.AsType[*network.OracleError](err); ok {
		return e.ErrCode
	}
	return 0
}

var refuseAll = tnstest.Session(func(context.Context, string, []tns.Bind) (tns.Result, error) {
	return tns.Result{}, tns.Errorf(900, "invalid SQL statement")
})

func TestLogon(t *testing.T) {
	instance := tnstest.Start(t, &tns.Server{Handler: tnstest.Handler(func(l tns.Logon) (tns.Session, error) {
		if (l.Service == "+ASM") != (l.Privilege == tns.SysASM) {
			return nil, tns.Errorf(1031, "insufficient privileges")
		}
		return refuseAll, nil
	})})
	listener := tnstest.Start(t, &tns.Server{Route: func(service string) (string, error) {
		if service == "OTHER" {
			return "", tns.ErrUnknownService
		}
		return instance, nil
	}})
	const good = "scott:" + tnstest.Password
	for url, want := range map[string]int{
		good + "@%s/ORCL":                                 0,
		good + "@%s/+ASM?DBA+PRIVILEGE=SYSASM":            0,
		good + "@%s/+ASM":                                 1031,
		good + "@%s/ORCL?CID=" + strings.Repeat("x", 300): 0,
		good + "@%s/OTHER":                                12514,
		"scott:lion@%s/ORCL":                              1017,
		"adams:lion@%s/ORCL":                              1017,
	} {
		err := open(t, "oracle://"+fmt.Sprintf(url, listener)).Ping()
		if code(err) != want || want == 0 && err != nil {
			t.Errorf("%s: got %v, want code %d", url, err, want)
		}
	}
}

func TestRowsOverManyFetches(t *testing.T) {
	const total = 1000
	columns := []tns.Column{
		{Name: "ID", Type: tns.Number, Scale: -127}, {Name: "NAME", Type: tns.Varchar2}, {Name: "TAG", Type: tns.Raw},
		{Name: "NOTE", Type: tns.Varchar2, National: true}, {Name: "R", Type: tns.RowID},
	}
	db := serve(t, tnstest.Session(func(_ context.Context, _ string, binds []tns.Bind) (tns.Result, error) {
		tag := make([]byte, 1)
		return tnstest.Generate(columns, func(_ context.Context, i int) ([][]byte, error) {
			if i == total {
				return nil, io.EOF
			}
			tag[0] = byte(i / 3)
			note := []byte{0, 0xe9}[:i/2%2*2]
			return [][]byte{binds[0].Value, binds[1].Value, tag, note, {0, 0, 0, 1, 0, 0x80, 0, 3, 0, 4}}, nil
		}), nil
	}))
	stmt, err := db.Prepare("SELECT * FROM t WHERE id = :1 AND name = :2")
	check(t, err)
	defer stmt.Close()
	wantName := strings.Repeat("é", 2000)
	for _, wantID := range []int64{-42, 1<<63 - 1} { // The second run reuses the cursor.
		rows, err := stmt.Query(wantID, wantName)
		check(t, err)
		n := 0
		for ; rows.Next(); n++ {
			var (
				id          int64
				name, rowID string
				tag         []byte
				note        sql.NullString
			)
			check(t, rows.Scan(&id, &name, &tag, &note, &rowID))
			if id != wantID || name != wantName || tag[0] != byte(n/3) || note.String != strings.Repeat("é", n/2%2) || rowID != "AAAAABAACAAAAADAAE" {
				t.Fatalf("row %d: %v %.9q %x %v %s", n, id, name, tag, note, rowID)
			}
		}
		check(t, rows.Err())
		if n != total {
			t.Fatalf("got %d rows", n)
		}
	}
}

func TestErrorInMidFetch(t *testing.T) {
	conn, err := serve(t, tnstest.Session(func(context.Context, string, []tns.Bind) (tns.Result, error) {
		return tnstest.Generate([]tns.Column{{Name: "V", Type: tns.Raw}}, func(_ context.Context, i int) ([][]byte, error) {
			if i == 35 {
				return nil, tns.Errorf(1555, "snapshot too old")
			}
			return [][]byte{content[i:100_000]}, nil
		}), nil
	})).Conn(t.Context())
	check(t, err)
	defer conn.Close()
	rows, err := conn.QueryContext(t.Context(), "SELECT v FROM t")
	check(t, err)
	n := 0
	for rows.Next() {
		n++
	}
	if n != 30 || code(rows.Err()) != 1555 {
		t.Fatalf("got %d rows, %v", n, rows.Err())
	}
	check(t, conn.PingContext(t.Context()))
}

func TestCancel(t *testing.T) {
	if raceDetector {
		t.Skip("go-ora reads its break flag without a lock")
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := serve(t, tnstest.Session(func(call context.Context, _ string, _ []tns.Bind) (tns.Result, error) {
		cancel()
		<-call.Done()
		return tns.Result{}, call.Err()
	})).ExecContext(ctx, "BEGIN slow; END;")
	if code(err) != 1013 {
		t.Fatalf("got %v", err)
	}
}

func TestOutputBinds(t *testing.T) {
	stmt, err := serve(t, tnstest.Session(func(_ context.Context, _ string, binds []tns.Bind) (tns.Result, error) {
		return tns.Result{Out: map[int][]byte{1: binds[0].Value, 2: content[:32256], 3: bytes.ToUpper(binds[3].Value)}}, nil
	})).Prepare("BEGIN p(:1, :2, :3, :4); END;")
	check(t, err)
	defer stmt.Close()
	for want := range int64(3) {
		var n int64
		var data []byte
		text := "abc"
		_, err := stmt.Exec(want, sql.Out{Dest: &n}, goora.Out{Dest: &data, Size: 32256}, goora.Out{Dest: &text, Size: 9, In: true})
		check(t, err)
		if n != want || !bytes.Equal(data, content[:32256]) || text != "ABC" {
			t.Fatalf("got %d, %d bytes and %q", n, len(data), text)
		}
	}
}

// journal records what a session is asked.
type journal struct {
	tnstest.Session
	entries chan string
}

func (j journal) Execute(_ context.Context, _ string, binds []tns.Bind) (tns.Result, error) {
	j.entries <- fmt.Sprintf("%d:%s", len(binds[0].Value), binds[1].Value)
	return tns.Result{Affected: 2}, nil
}
func (j journal) Commit(context.Context) error   { j.entries <- "commit"; return nil }
func (j journal) Rollback(context.Context) error { j.entries <- "rollback"; return nil }
func (j journal) Close()                         { close(j.entries) }

func TestTransactionsAndArrayDML(t *testing.T) {
	const insert = "INSERT INTO t VALUES (:1, :2)"
	j := journal{entries: make(chan string, 20)}
	db := serve(t, j)
	result, err := db.Exec(insert, []string{"x", ""}, []string{"a", "b"})
	check(t, err)
	if n, _ := result.RowsAffected(); n != 4 {
		t.Errorf("%d rows affected", n)
	}
	for _, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
		tx, err := db.Begin()
		check(t, err)
		_, err = tx.Exec(insert, string(content), "c")
		check(t, errors.Join(err, end(tx)))
	}
	check(t, db.Close())
	var got []string
	for entry := range j.entries {
		got = append(got, entry)
	}
	if want := []string{"1:a", "0:b", "commit", "1000000:c", "rollback", "1000000:c", "commit"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestInlineLobs(t *testing.T) {
	for _, typ := range []tns.Type{tns.Clob, tns.Blob, tns.Long, tns.LongRaw} {
		var got []byte
		check(t, serve(t, tnstest.Session(func(context.Context, string, []tns.Bind) (tns.Result, error) {
			return tnstest.Value(typ, content), nil
		})).QueryRow("SELECT v FROM t").Scan(&got))
		if !bytes.Equal(got, content) {
			t.Errorf("type %d: got %d bytes", typ, len(got))
		}
	}
}

func TestStallAndDrop(t *testing.T) {
	server := &tns.Server{Handler: tnstest.Shared(refuseAll)}
	conn, err := open(t, tnstest.URL(tnstest.Start(t, server))).Conn(t.Context())
	check(t, err)
	defer conn.Close()
	server.Stall()
	answered := make(chan error)
	go func() { answered <- conn.PingContext(t.Context()) }()
	select {
	case err := <-answered:
		t.Fatalf("a stalled server answered: %v", err)
	case <-time.After(20 * time.Millisecond):
	}
	server.Resume()
	check(t, <-answered)
	server.Drop()
	if conn.PingContext(t.Context()) == nil {
		t.Error("a dropped connection answered")
	}
}
