package catalog

import (
	"fmt"
	"slices"

	"redoline/capture/oracle/ddl"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/pkg/stop"
)

// Statement is DDL, with the SCN of its commit.
type Statement struct {
	redo.Statement
	Position redo.SCN
}

// Reverse returns the catalog as it was before the statements, which come in
// the order of their commits.
func (c *Catalog) Reverse(statements []Statement) (*Catalog, error) {
	if err := c.checkPredecessors(statements); err != nil {
		return nil, err
	}
	// A statement can reach a table itself, or through a foreign key's parent.
	concerning := map[*Table][]Statement{}
	for _, s := range statements {
		subject := c.byObject[s.Object]
		for _, t := range c.tables {
			if t == subject || subject != nil && refersTo(t.Source, subject.Source) {
				concerning[t] = append(concerning[t], s)
			}
		}
	}
	s := c.state
	s.Tables = nil
	for _, t := range c.tables {
		r := t.record
		var err error
		if r.Source, err = c.reverse(t.Source, concerning[t]); err != nil {
			return nil, err
		}
		if r.Source != nil {
			r.Resegmented = true
			s.Tables = append(s.Tables, r)
		}
	}
	return build(s, c.options)
}

// checkPredecessors refuses a start at which a table's name was that of another
// table, which has left the dictionary since. Its changes could not be decoded.
func (c *Catalog) checkPredecessors(statements []Statement) (err error) {
	present := ddl.Env{Values: c.values}
	for _, t := range c.tables {
		present.Tables = append(present.Tables, t.Source)
	}
	created := map[uint32]bool{}
	for _, s := range statements {
		if c.byObject[s.Object] != nil || created[s.Object] {
			continue
		}
		parsed := c.parse(s.Statement)
		if s.Object != 0 && !ddl.Apply(nil, parsed, ddl.Env{Values: c.values, Selects: c.options.Rules.Selects}).Harmless() {
			created[s.Object] = true // The reader will learn of it from this statement.
			continue
		}
		parsed.Object = 0 // So that the name decides.
		for _, change := range ddl.Apply(nil, parsed, present).Changes {
			if change.Before != nil && (change.After == nil || change.After.Name != change.Before.Name) {
				err = untraceable(change.Before, s)
			}
		}
	}
	return err
}

func untraceable(t *dictionary.Table, s Statement) error {
	return &stop.Error{
		Subject: "table " + t.FullName().String(), Position: fmt.Sprintf("SCN %d", s.Position), Misconfigured: true,
		Problem: "it was altered after --start-at, in a way that leaves no trace of its earlier definition",
		Remedy:  fmt.Sprintf("give --start-at %d or later, or give --dictionary a file that describes the tables as they were at the start", s.Position),
	}
}

func refersTo(child, parent *dictionary.Table) bool {
	return slices.ContainsFunc(child.ForeignKeys, func(fk dictionary.ForeignKey) bool {
		return fk.References.Schema == parent.Schema && fk.References.Table == parent.Name
	})
}

// reverse returns nil for a table that one of the statements created.
func (c *Catalog) reverse(t *dictionary.Table, statements []Statement) (*dictionary.Table, error) {
	var blocked error
	for _, s := range slices.Backward(statements) {
		earlier, ok := ddl.Reverse(t, c.parse(s.Statement), ddl.Env{Values: c.values})
		switch {
		case ok && earlier == nil:
			return nil, nil
		case ok:
			t = earlier
		case blocked == nil:
			blocked = untraceable(t, s)
		}
	}
	return t, blocked
}

func (c *Catalog) parse(s redo.Statement) ddl.Statement {
	return ddl.Statement{Text: c.values.Text(s.Text), Object: s.Object, User: c.values.Text(s.User)}
}
