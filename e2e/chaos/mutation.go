package main

import (
	"fmt"
	"strings"

	"redoline/e2e/harness"
)

// mutation is a defect that the suite must catch.
type mutation struct {
	name, effect string
	// These are as in [harness.Defect].
	file, old, new string
}

var mutations = []mutation{
	{
		name: "position", effect: "the rows commit before their position",
		file: "applier/postgres/tx.go",
		old:  "	var committed []byte\n",
		new: `	if err := t.exec(ctx, "COMMIT", "BEGIN"); err != nil {
		return err
	}
	var committed []byte
`,
	},
	{
		name: "fencing", effect: "a capture does not fence its predecessor",
		file: "capture/hold.go",
		old:  "kgo.TransactionalID(h.ID())",
		new:  "kgo.TransactionalID(h.ID() + id)",
	},
	{
		name: "order", effect: "a group's later transactions are applied before its earlier ones",
		file: "applier/writer.go",
		old:  "	return w.climb(ctx, g.transactions, g.changes, net)\n",
		new: `	if cut := g.transactions[0].changes; len(g.transactions) > 1 {
		if err := w.climb(ctx, g.transactions[1:], g.changes[cut:], nil); err != nil {
			return err
		}
		g.transactions[0].end = g.end
		return w.climb(ctx, g.transactions[:1], g.changes[:cut], nil)
	}
	return w.climb(ctx, g.transactions, g.changes, net)
`,
	},
	{
		// In the tickets, the applier would stop at a unique index before any check saw the rows.
		name: "rounds", effect: "a load leaves out the updates that its copied rows had between two rounds",
		file: "applier/stretch.go",
		old:  "	return !found && (",
		new:  `	return (c.Op != schemas.OpUpdate || name.Table != "accounts") && !found && (`,
	},
	{
		// No change and no foreign key leads to the first entries, so the applier cannot miss them itself.
		name: "ledger", effect: "a chunk is entered in the ledger, and its rows are rolled back",
		file: "applier/postgres/copy.go",
		old:  "	var batch pgx.Batch\n",
		new: `	var batch pgx.Batch
	if chunk.Number == 0 && l.Table.Table == "entries" {
		batch.Queue("ROLLBACK")
		batch.Queue("BEGIN")
	}
`,
	},
}

func mutationNames() string {
	var names []string
	for _, m := range mutations {
		names = append(names, m.name)
	}
	return strings.Join(names, ", ")
}

func findMutation(name string) (*mutation, error) {
	for _, m := range mutations {
		if m.name == name {
			return &m, nil
		}
	}
	return nil, fmt.Errorf("choose one of %s", mutationNames())
}

// defect is nil for no mutation.
func (m *mutation) defect() *harness.Defect {
	if m == nil {
		return nil
	}
	return &harness.Defect{File: m.file, Old: m.old, New: m.new}
}
