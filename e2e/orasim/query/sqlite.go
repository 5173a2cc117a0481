package query

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
	"math/big"
	"strings"
	"sync"
	"sync/atomic"

	"modernc.org/sqlite"

	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/scalar"
)

// plan is what one statement of SQLite's needs: tables to fill, and functions to call back.
type plan struct {
	env       Environment
	sources   []*source
	callbacks []Value
	id        int64
	// failure is what a callback raised. SQLite would keep only its text.
	failure error
}

// SQLite's functions are global, so they find their plan by its id.
var (
	running sync.Map
	lastID  atomic.Int64
)

func init() {
	sqlite.MustRegisterDeterministicScalarFunction("callback", -1, callback)
	sqlite.MustRegisterDeterministicScalarFunction("to_number", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		n, _ := args[0].(int64)
		return blob(scalar.Int(n)), nil
	})
	sqlite.MustRegisterFunction("exact_sum", &sqlite.FunctionImpl{
		NArgs: 1, Deterministic: true,
		MakeAggregate: func(sqlite.FunctionContext) (sqlite.AggregateFunction, error) { return &exactSum{}, nil },
	})
}

func blob(v string) driver.Value {
	if v == "" {
		return nil
	}
	return []byte(v)
}

// cells is a row as SQLite gives it.
type cells []driver.Value

func (c cells) Column(i int) string {
	b, _ := c[i].([]byte)
	return string(b)
}

// callback takes a plan's id, the index of one of its expressions, and that one's inputs.
func callback(_ *sqlite.FunctionContext, args []driver.Value) (result driver.Value, err error) {
	found, _ := running.Load(args[0])
	p := found.(*plan)
	err = raise.Try(func() { result = blob(p.callbacks[args[1].(int64)].Eval(cells(args[2:]))) })
	p.failure = cmp.Or(p.failure, err)
	return result, err
}

type exactSum struct{ total *big.Rat }

func (s *exactSum) Step(_ *sqlite.FunctionContext, args []driver.Value) error {
	if v := cells(args).Column(0); v != "" {
		s.total = cmp.Or(s.total, new(big.Rat))
		s.total.Add(s.total, scalar.Rat(v))
	}
	return nil
}

func (s *exactSum) WindowInverse(*sqlite.FunctionContext, []driver.Value) error {
	return errors.New("a window can only grow")
}

func (s *exactSum) WindowValue(*sqlite.FunctionContext) (sum driver.Value, err error) {
	if s.total != nil {
		err = raise.Try(func() { sum = blob(scalar.FromRat(s.total)) })
	}
	return sum, err
}

func (s *exactSum) Final(*sqlite.FunctionContext) {}

// execute runs a statement in a database of its own.
func (p *plan) execute(statement string, width int) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		running.Store(p.id, p)
		defer running.Delete(p.id)
		db, err := sql.Open("sqlite", ":memory:")
		raise.If(err)
		defer db.Close()
		tx, err := db.Begin()
		raise.If(err)
		defer func() { _ = tx.Rollback() }() // The database is thrown away.
		for _, src := range p.sources {
			src.load(tx)
		}
		rows, err := tx.Query(statement)
		p.check(err)
		defer rows.Close()
		raw, targets, row := make([]sql.RawBytes, width), make([]any, width), make(Values, width)
		for i := range targets {
			targets[i] = &raw[i]
		}
		for rows.Next() {
			raise.If(rows.Scan(targets...))
			for i := range row {
				row[i] = string(raw[i])
			}
			if !yield(row) {
				return
			}
		}
		p.check(rows.Err())
	}
}

func (p *plan) check(err error) {
	if raise.If(p.failure); err != nil {
		raise.Unsupported("this form of query (" + err.Error() + ")")
	}
}

// load copies into SQLite the rows that pass the filters, with only the columns in use.
func (src *source) load(tx *sql.Tx) {
	names, columns := "unused", make([]Value, len(src.used))
	for i, index := range src.used {
		names, columns[i] = fmt.Sprintf("%s, c%d", names, i), src.column(index)
	}
	_, err := tx.Exec(fmt.Sprintf("CREATE TABLE t%d (%s)", src.number, names))
	raise.If(err)
	insert, err := tx.Prepare(fmt.Sprintf("INSERT INTO t%d VALUES (NULL%s)", src.number, strings.Repeat(", ?", len(columns))))
	raise.If(err)
	defer insert.Close()
	args := make([]any, len(columns))
	for row := range src.scan {
		for i, c := range columns {
			args[i] = blob(c.Eval(row))
		}
		_, err := insert.Exec(args...)
		raise.If(err)
	}
}
