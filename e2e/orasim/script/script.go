// Package script runs plain Oracle SQL scripts through go-ora, against the
// simulator or a real server.
//
// As in SQL*Plus, a statement ends with a semicolon, a PL/SQL block with a line
// holding only a slash, and nothing is committed until the script says so. A
// block also ends at the semicolon that closes its outermost END. Between
// statements, three comments have a meaning:
//
//	-- connection NAME   switches to that connection, which is opened on first use
//	-- sleep SECONDS     waits
//	-- error CODE        says that the next statement must fail with ORA-CODE
package script

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"
)

// Runner runs scripts. Its connections and their transactions last until Close.
type Runner struct {
	// Output, if set, takes the rows of queries, with tabs between values.
	Output io.Writer
	// OnComment, if set, is called with every other comment line between statements, without its dashes.
	OnComment func(ctx context.Context, comment string) error

	db          *sql.DB
	connections map[string]*sql.Tx
	current     string
	expected    int
}

// NewRunner returns a Runner for an oracle:// URL.
func NewRunner(url string) *Runner {
	return &Runner{db: sql.OpenDB(goora.NewConnector(url)), connections: map[string]*sql.Tx{}}
}

// Run runs a script to its first error, and rolls back what it leaves open.
func Run(ctx context.Context, url, script string) error {
	r := NewRunner(url)
	return errors.Join(r.Run(ctx, script), r.Close())
}

// Close rolls back and disconnects.
func (r *Runner) Close() error {
	for _, tx := range r.connections {
		_ = tx.Rollback() // The server does the same if the connection is gone.
	}
	return r.db.Close()
}

// Run runs a script to its first error, which names the line.
func (r *Runner) Run(ctx context.Context, script string) error {
	for _, step := range Split(script) {
		var err error
		if step.IsComment {
			err = r.obey(ctx, step.Text)
		} else {
			err = r.check(r.execute(ctx, step.Text))
		}
		if err != nil {
			return fmt.Errorf("line %d: %.60q: %w", step.Line, step.Text, err)
		}
	}
	return nil
}

func (r *Runner) obey(ctx context.Context, comment string) error {
	if words := strings.Fields(comment); len(words) == 2 {
		number, err := strconv.ParseFloat(strings.TrimPrefix(words[1], "ORA-"), 64)
		switch {
		case words[0] == "connection":
			r.current = words[1]
			return nil
		case words[0] == "error" && err == nil:
			r.expected = int(number)
			return nil
		case words[0] == "sleep" && err == nil:
			select {
			case <-time.After(time.Duration(number * float64(time.Second))):
			case <-ctx.Done():
			}
			return ctx.Err()
		}
	}
	if r.OnComment == nil {
		return nil
	}
	return r.OnComment(ctx, comment)
}

func (r *Runner) check(err error) error {
	expected := r.expected
	r.expected = 0
	var ora *network.OracleError
	switch {
	case expected == 0:
		return err
	case err == nil:
		return fmt.Errorf("it succeeded, but should fail with ORA-%05d", expected)
	case errors.As(err, &ora) && ora.ErrCode == expected:
		return nil
	}
	return fmt.Errorf("it should fail with ORA-%05d: %w", expected, err)
}

func (r *Runner) execute(ctx context.Context, statement string) (err error) {
	tx := r.connections[r.current]
	if tx == nil {
		// A transaction is the driver's only way to turn off automatic commits.
		if tx, err = r.db.BeginTx(context.WithoutCancel(ctx), nil); err != nil {
			return err
		}
		r.connections[r.current] = tx
	}
	if word := strings.ToUpper(firstWord.FindString(statement)); word != "SELECT" && word != "WITH" {
		_, err = tx.ExecContext(ctx, statement)
		return err
	}
	rows, err := tx.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	return errors.Join(r.print(rows), rows.Err(), rows.Close())
}

func (r *Runner) print(rows *sql.Rows) error {
	names, err := rows.Columns()
	values, targets, texts := make([]sql.NullString, len(names)), make([]any, len(names)), make([]string, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(targets...); err != nil || r.Output == nil {
			continue
		}
		for i, v := range values {
			texts[i] = v.String
		}
		_, err = fmt.Fprintln(r.Output, strings.Join(texts, "\t"))
	}
	return err
}
