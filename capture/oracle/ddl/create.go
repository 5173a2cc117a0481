package ddl

import (
	"cmp"
	"slices"

	"redoline/capture/oracle/dictionary"
	"redoline/pkg/table"
)

func (e *edit) createTable(c cursor, whole bool) {
	conditional := c.accept("IF NOT EXISTS")
	name := c.qualified()
	if c.accept("SHARING =") {
		c.name()
	}
	copied := c.has("AS SELECT", "AS WITH") || slices.ContainsFunc(afterAs(c), func(q cursor) bool { return q.at("SELECT", "WITH", "(") })
	const filled = "the table was created from a query, whose rows and types the statement does not give"

	// A dictionary that was made later already has the table.
	if e.given != nil {
		switch e.open(name); {
		case e.before == nil:
			e.others = e.lostTable(e.given, "another table was created with the table's object id")
		case conditional:
		case e.backward:
			e.t = nil
		case copied:
			e.miss(filled)
		}
		return
	}
	e.name, e.explicit = table.Name{Schema: cmp.Or(name.Schema, e.User), Table: name.Table}, name.Schema != ""
	switch exists := e.env.lookup(e.name) != nil; {
	case len(e.env.selected(e.name)) == 0, exists && conditional, c.has("ORGANIZATION EXTERNAL"):
	case copied:
		e.appear(name, filled)
	case e.name.Schema == "" || e.Object == 0:
		e.appear(name, "a table of this name was created, and the log does not give its schema or its object id")
	case exists:
		e.appear(name, "a second table of this name was created")
	default:
		e.t = &dictionary.Table{Schema: e.name.Schema, Name: e.name.Table, Object: e.Object}
		if e.expect(whole && name.Table != "" && c.at("(")) {
			e.define(c)
		}
	}
}

// afterAs returns the contents of each "AS (…)".
func afterAs(c cursor) (groups []cursor) {
	for c.seek("AS") {
		if inner, ok := c.group(); ok {
			groups = append(groups, inner)
		}
	}
	return groups
}

// define reads a new table's columns and properties. Of the properties only a
// few bear on its rows, and the rest are passed over.
func (e *edit) define(c cursor) {
	columns, constraints := e.readElements(&c)
	for _, s := range columns {
		e.declare(s)
	}
	e.addConstraints(constraints)
	if c.has("ROW ARCHIVAL", "NESTED TABLE", "OBJECT RELATIONAL", "XMLSCHEMA", "EXTERNAL PARTITION") {
		e.lose("the table was created with hidden columns or parts that Redoline does not follow")
	}

	// The key of an index-organized table, or of a cluster, is stored first.
	var leading []string
	if e.t.IndexOrganized = c.has("ORGANIZATION INDEX"); e.t.IndexOrganized {
		leading = e.t.Key
	} else if cluster := c; cluster.seek("CLUSTER") {
		cluster.qualified()
		leading = cluster.names()
	}
	for i, name := range leading {
		if column := e.column(name); column != nil {
			column.Position = i + 1
		}
	}
	e.place()

	for rest := c; !e.lost && rest.seek("DISABLE"); {
		if rest.accept("VALIDATE", "NOVALIDATE"); rest.at("CONSTRAINT", "PRIMARY KEY", "UNIQUE") {
			clause := rest.until("DISABLE")
			e.constraintClause(&clause, disable)
		}
	}
	e.t.Compressed = !e.t.IndexOrganized && c.has("COMPRESS")
	for !e.lost && c.seek("PARTITION BY") {
		// INMEMORY DISTRIBUTE BY PARTITION is no such thing.
		if c.at("RANGE", "LIST", "HASH", "SYSTEM", "REFERENCE") {
			e.definePartitions(c)
			break
		}
	}
}
