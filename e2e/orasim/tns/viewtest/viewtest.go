// Package viewtest serves Oracle's views from SQLite tables that a test fills.
// It shows states and races that the simulator cannot be driven into.
package viewtest

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the driver

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/tns"
	"redoline/e2e/orasim/tns/tnstest"
)

//go:embed views.sql
var schema string

// Now is the value of SYSDATE.
const Now = "2026-03-02 12:00:00"

var (
	dialect = strings.NewReplacer("#", "_NO", "SYS.", "", "RDSADMIN.", "", "DBTIMEZONE", "'+01:00'",
		"TO_NUMBER(SYS_CONTEXT('USERENV', 'CON_ID'))", "3")
	bind = regexp.MustCompile(`(^|[ (]):(\d+)`)
	asOf = regexp.MustCompile(`"([^"]+)"\."([^"]+)" AS OF SCN \d+`)
)

// Views is a server that starts as a sound primary with no tables. A view that
// is dropped reads as one that is not granted. A user's table S.T can be read
// AS OF an SCN once there is a table "S.T".
type Views struct {
	URL string
	t   testing.TB
	db  *sql.DB

	mu      sync.Mutex
	queries int
	hooks   []hook
}

type hook struct{ trigger, script string }

// Start serves the views, changed by a script, until the test ends.
func Start(t testing.TB, script string) *Views {
	t.Helper()
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	v := &Views{t: t, db: db}
	v.Run(schema + "INSERT INTO DUAL VALUES ('" + Now + "');" + script)
	v.URL = tnstest.URL(tnstest.Start(t, &tns.Server{Handler: tnstest.Shared(tnstest.Session(v.execute))}))
	return v
}

// Run runs a script in SQLite's dialect.
func (v *Views) Run(script string) {
	if _, err := v.db.Exec(dialect.Replace(script)); err != nil {
		v.t.Error(err)
	}
}

// Before runs a script just before the next query that holds trigger. Hooks
// fire once each, in the order that they were added.
func (v *Views) Before(trigger, script string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.hooks = append(v.hooks, hook{trigger, script})
}

// Queries counts the queries so far.
func (v *Views) Queries() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.queries
}

func (v *Views) execute(ctx context.Context, query string, binds []tns.Bind) (tns.Result, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case strings.HasPrefix(query, "ALTER SESSION"):
		return tns.Result{}, nil
	case strings.Contains(query, "END_LOGMNR"):
		return tns.Result{}, tns.Errorf(1307, "no LogMiner session is currently active")
	case len(v.hooks) > 0 && strings.Contains(query, v.hooks[0].trigger):
		v.Run(v.hooks[0].script)
		v.hooks = v.hooks[1:]
	}
	v.queries++
	args := make([]any, len(binds))
	for i, b := range binds {
		if args[i] = string(b.Value); b.Type == tns.Number {
			args[i] = wholeNumber(b.Value)
		}
	}
	query = asOf.ReplaceAllString(bind.ReplaceAllString(dialect.Replace(query), "$1?$2"), `"$1.$2"`)
	rows, err := v.db.QueryContext(ctx, query, args...)
	if err != nil && strings.Contains(err.Error(), "no such table") {
		return tns.Result{}, tns.Errorf(942, "table or view does not exist")
	} else if err != nil {
		return tns.Result{}, err
	}
	defer rows.Close()
	return gather(rows)
}

// wholeNumber decodes a NUMBER that is not negative.
func wholeNumber(stored []byte) (n int64) {
	for i := 1; i <= int(stored[0])-0xc0; i++ {
		if n *= 100; i < len(stored) {
			n += int64(stored[i] - 1)
		}
	}
	return n
}

// gather sends numbers as text, which is what the driver makes of them anyway.
func gather(rows *sql.Rows) (tns.Result, error) {
	names, err := rows.Columns()
	if err != nil {
		return tns.Result{}, err
	}
	columns, values, places := make([]tns.Column, len(names)), make([]any, len(names)), make([]any, len(names))
	for i, name := range names {
		columns[i], places[i] = tns.Column{Name: name, Type: tns.Varchar2}, &values[i]
	}
	var all [][][]byte
	for rows.Next() {
		if err := rows.Scan(places...); err != nil {
			return tns.Result{}, err
		}
		row := make([][]byte, len(names))
		for i, value := range values {
			switch value := value.(type) {
			case nil:
			case time.Time:
				columns[i].Type, row[i] = tns.Date, []byte(datum.Date(value).Stored)
			case []byte:
				columns[i].Type, row[i] = tns.Raw, value
			default:
				row[i] = fmt.Append(nil, value)
			}
		}
		all = append(all, row)
	}
	return tns.Result{Columns: columns, Rows: tns.RowsOf(all...)}, rows.Err()
}
