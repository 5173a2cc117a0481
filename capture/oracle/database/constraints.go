package database

import (
	"context"
	"regexp"
	"slices"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/dictionary"
)

type constraintName struct{ owner, name string }

// constraint is a row of DBA_CONSTRAINTS.
type constraint struct {
	table      *definition
	name, kind string
	// enforced tells that every row obeys it.
	enforced  bool
	parent    constraintName
	condition string
}

var notNullCondition = regexp.MustCompile(`^"([^"]+)" IS NOT NULL$`)

func (r *reading) readConstraints(ctx context.Context) error {
	var all []constraint
	schemas := slices.Clone(r.schemas)
	err := r.eachOfTable(ctx, `SELECT OWNER, TABLE_NAME, CONSTRAINT_NAME, CONSTRAINT_TYPE, STATUS, VALIDATED, R_OWNER, R_CONSTRAINT_NAME, SEARCH_CONDITION
		FROM DBA_CONSTRAINTS WHERE %s AND CONSTRAINT_TYPE IN ('P', 'U', 'R', 'C') ORDER BY CONSTRAINT_NAME`,
		func(t *definition, row *connect.Row) {
			name, kind, enabled, validated := row.Text(), row.Text(), row.Is("ENABLED"), row.Is("VALIDATED")
			c := constraint{t, name, kind, enabled && validated, constraintName{row.Text(), row.Text()}, string(row.Bytes())}
			if all = append(all, c); kind == "R" && !slices.Contains(schemas, c.parent.owner) {
				schemas = append(schemas, c.parent.owner)
			}
		})
	if err != nil {
		return err
	}
	keys := map[constraintName]dictionary.Reference{}
	condition, args := ownerFilter(schemas)
	err = r.session.Each(ctx, "SELECT OWNER, CONSTRAINT_NAME, TABLE_NAME, COLUMN_NAME FROM DBA_CONS_COLUMNS WHERE "+condition+
		" AND POSITION IS NOT NULL ORDER BY POSITION", func(row *connect.Row) {
		name := constraintName{row.Text(), row.Text()}
		keys[name] = dictionary.Reference{Schema: name.owner, Table: row.Text(), Columns: append(keys[name].Columns, row.Text())}
	}, args...)
	for _, c := range all {
		c.table.addConstraint(c, keys)
	}
	return err
}

func (t *definition) addConstraint(c constraint, keys map[constraintName]dictionary.Reference) {
	columns := keys[constraintName{t.Schema, c.name}].Columns
	// A key on a part of an object, or on a system column, is of no use.
	if slices.ContainsFunc(columns, func(name string) bool { return t.stored(name) == nil && !slices.Contains(t.Virtual, name) }) {
		return
	}
	switch c.kind {
	case "P":
		t.Key, t.KeyName, t.KeyDisabled = columns, c.name, !c.enforced
	case "U":
		t.UniqueKeys = append(t.UniqueKeys, dictionary.UniqueKey{Name: c.name, Columns: columns, Disabled: !c.enforced})
	case "R":
		parent := keys[c.parent]
		parent.Columns = slices.Clone(parent.Columns)
		t.ForeignKeys = append(t.ForeignKeys, dictionary.ForeignKey{Name: c.name, Columns: columns, References: parent, Disabled: !c.enforced})
	case "C":
		check := dictionary.Check{Name: c.name}
		if m := notNullCondition.FindStringSubmatch(c.condition); m != nil {
			check.NotNull = m[1]
		}
		t.Checks = append(t.Checks, check)
	}
}

// chooseKey lets a unique key stand in for a missing primary key, if it allows no
// NULL and every update logs it. It also settles whether updates identify their rows.
func (t *definition) chooseKey() {
	replicated := func(name string) bool { c := t.stored(name); return c != nil && !c.Ignore }
	if len(t.Key) > 0 {
		t.HasUsableKey = !t.KeyDisabled && !slices.ContainsFunc(t.Key, func(name string) bool { return !replicated(name) })
		t.RowsIdentified = t.Logging.All || t.HasUsableKey && (t.Logging.Key || t.Logging.Covers(t.Key))
		return
	}
	// Logging the primary key of a table that has none logs a unique index, of
	// Oracle's choice. With one there is no choice, and with none it logs all columns.
	t.RowsIdentified = t.Logging.All || t.Logging.Key && t.uniqueIndexes == 0
	onlyChoice := t.Logging.Key && t.uniqueIndexes == 1 && len(t.UniqueKeys) == 1
	for i, key := range t.UniqueKeys {
		if key.Disabled || slices.ContainsFunc(key.Columns, func(name string) bool { return !replicated(name) || !t.stored(name).NotNull }) {
			continue
		}
		if onlyChoice || t.Logging.Covers(key.Columns) {
			t.Key, t.KeyName, t.UniqueKeys = key.Columns, key.Name, slices.Delete(t.UniqueKeys, i, i+1)
			t.HasUsableKey, t.RowsIdentified, t.Candidate = true, true, nil
			return
		}
		if t.Candidate == nil {
			t.Candidate = key.Columns
		}
	}
}
