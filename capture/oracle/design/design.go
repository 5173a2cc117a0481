// Package design reads from Oracle's dictionary what tables have besides their
// columns and keys. Whatever it reads and cannot restate, it lists.
//
// It does not guard against DDL while it reads: no design can make a row wrong.
package design

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"redoline/capture/oracle/connect"
	"redoline/pkg/table"
)

// Views are those that [Read] needs and a reader of the log does not.
var Views = []string{"DBA_IND_COLUMNS", "DBA_IND_EXPRESSIONS", "DBA_SEQUENCES"}

// Designs are those of some tables.
type Designs struct {
	// Tables runs parallel to the definitions given.
	Tables []*table.Design
	// Strays are the sequences of those tables' schemas that no design has.
	Strays []table.Name
}

// Read reads the designs of tables, which have the source's names, with at most
// nine queries for each thousand tables of a schema.
func Read(ctx context.Context, s *connect.Session, definitions []*table.Table) (Designs, error) {
	return read(ctx, s, definitions, func([]*draft) (string, []connect.Arg) { return "", nil })
}

// ReadOne reads one table's design, and of its schema's sequences only those that can be part of it.
func ReadOne(ctx context.Context, s *connect.Session, definition *table.Table) (*table.Design, error) {
	found, err := read(ctx, s, []*table.Table{definition}, func(drafts []*draft) (string, []connect.Arg) { return drafts[0].sequenceCondition() })
	if err != nil {
		return nil, err
	}
	return found.Tables[0], nil
}

// read takes from narrow a condition on the sequences of a schema, given its tables with their columns read.
func read(ctx context.Context, s *connect.Session, definitions []*table.Table, narrow func([]*draft) (string, []connect.Arg)) (Designs, error) {
	var all Designs
	var schemas []string
	drafts := map[string][]*draft{}
	for _, t := range definitions {
		d := &draft{definition: t, rawBytes: map[string]int{}}
		if drafts[t.Name.Schema] == nil {
			schemas = append(schemas, t.Name.Schema)
		}
		all.Tables, drafts[t.Name.Schema] = append(all.Tables, &d.Design), append(drafts[t.Name.Schema], d)
	}
	for _, schema := range schemas {
		for batch := range slices.Chunk(drafts[schema], connect.MaxInList) {
			r := &reading{session: s, schema: schema, drafts: batch}
			for _, step := range []func(context.Context) error{r.readColumns, r.readConstraints, r.readIndexes, r.readPartitions} {
				if err := step(ctx); err != nil {
					return Designs{}, err
				}
			}
		}
		condition, args := narrow(drafts[schema])
		sequences, err := readSequences(ctx, s, schema, condition, args)
		if err != nil {
			return Designs{}, err
		}
		for _, d := range drafts[schema] {
			d.addDefaults(sequences)
		}
		all.Strays = append(all.Strays, sequences.share(schema, drafts[schema])...)
	}
	return all, nil
}

// draft is a design while it is being read.
type draft struct {
	table.Design
	definition *table.Table
	// rawBytes holds the lengths of RAW columns.
	rawBytes map[string]int
	// defaults wait for the sequences to be read.
	defaults []columnDefault
}

func (d *draft) leaveOut(format string, args ...any) {
	d.Untranslated = append(d.Untranslated, fmt.Sprintf(format, args...))
}

// reading is of some tables of one schema.
type reading struct {
	session *connect.Session
	schema  string
	drafts  []*draft
}

// each runs a query whose rows start with a table's name. It binds :1 to the
// schema, and puts the tables' names in place of %s.
func (r *reading) each(ctx context.Context, sql string, visit func(*draft, *connect.Row)) error {
	byName, marks, args := map[string]*draft{}, []string{}, []connect.Arg{connect.Text(r.schema)}
	for _, d := range r.drafts {
		byName[d.definition.Name.Table] = d
		marks, args = append(marks, fmt.Sprint(":", len(args)+1)), append(args, connect.Text(d.definition.Name.Table))
	}
	return r.session.Each(ctx, fmt.Sprintf(sql, strings.Join(marks, ", ")), func(row *connect.Row) {
		if d := byName[row.Text()]; d != nil {
			visit(d, row)
		}
	}, args...)
}
