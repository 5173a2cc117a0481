package postgres

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"redoline/applier"
	"redoline/pkg/pgsql"
	"redoline/pkg/table"
)

// relation binds a table of the source to the one in the target.
type relation struct {
	*catalogTable
	source *table.Table
	name   string
	// columns has an element for each column of the source.
	columns  []column
	identity []int
	// extras are the stored columns that only the target has.
	extras      []string
	fingerprint string
	provisional bool
	// inserted counts rows, until it reaches replanAt.
	inserted, replanAt int
}

type column struct {
	*codec
	name string
	// generated columns are not written. A pinned one cannot be updated in place
	// among other rows, as it is an identity or in a unique index.
	generated, pinned bool
	folds             bool
	// varies is set once updates have set the column in only some of their rows.
	varies bool
}

func (r *relation) keyless() bool { return len(r.source.Key) == 0 }

// stored returns the quoted names of the source's columns that are written.
func (r *relation) stored() (names []string) {
	for _, c := range r.columns {
		if !c.generated {
			names = append(names, c.name)
		}
	}
	return names
}

// fingerprintSQL sums up the columns and triggers of the table whose name is n.
// Foreign keys show as triggers. Of its partitions only the hazards count, so
// that adding one changes nothing.
const fingerprintSQL = `concat(to_regclass(n)::oid,
	' ', (SELECT sum(hashtext(concat(attname, ' ', atttypid, ' ', atttypmod, attgenerated, attcollation))) FROM pg_attribute WHERE attrelid = to_regclass(n) AND attnum > 0),
	' ', (SELECT sum(hashtext(concat(tgfoid, tgenabled, tgqual IS NULL))) FROM pg_trigger WHERE tgrelid = to_regclass(n)),
	' ', (SELECT count(*) FROM pg_rewrite WHERE ev_class = to_regclass(n)),
	' ', (WITH RECURSIVE tree (part) AS (SELECT to_regclass(n)::oid UNION ALL SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = part)
		SELECT sum((SELECT count(*) FROM pg_class WHERE oid = part AND relpersistence = 'u') +
			(SELECT coalesce(sum(hashtext(concat(oid, tgenabled, tgqual IS NULL))), 0) FROM pg_trigger
				WHERE tgrelid = part AND NOT tgisinternal AND tgparentid = 0)) FROM tree))`

// confirm fails if someone has narrowed a column, or added a trigger or a
// cascade, since the relations were bound. The locks that the writes hold keep
// the answer true until the commit.
func (t *tx) confirm(ctx context.Context, relations []*relation) error {
	relations = slices.DeleteFunc(relations, func(r *relation) bool { return r.provisional })
	maps.DeleteFunc(t.relations, func(_ *table.Table, r *relation) bool { return r.provisional })
	if len(relations) == 0 {
		return nil
	}
	p := t.parameters.reset()
	for _, field := range []func(*relation) string{
		func(r *relation) string { return r.name },
		func(r *relation) string { return r.fingerprint },
	} {
		p.begin(pgtype.TextOID, len(relations))
		for _, r := range relations {
			p.element([]byte(field(r)))
		}
		p.end()
	}
	return t.pipe.add(ctx, statement{
		sql:    "SELECT FROM unnest($1::text[], $2::text[]) u (n, fingerprint) WHERE fingerprint = " + fingerprintSQL,
		params: p.values(), check: expectRows(len(relations), applier.ErrRedefined),
	})
}

// bind returns the relation for a table that is about to be written.
func (t *tx) bind(ctx context.Context, source *table.Table) (*relation, error) {
	if t.relations[source] == nil {
		if err := t.lookUp(ctx, []*table.Table{source}); err != nil {
			return nil, err
		}
	}
	r := t.relations[source]
	if !slices.Contains(t.written, r) {
		t.written = append(t.written, r)
	}
	return r, nil
}

// lookUp makes the relations of tables that have none, in two round trips.
func (t *tx) lookUp(ctx context.Context, sources []*table.Table) error {
	places := namesOf(sources)
	for i, name := range places {
		if t.shadows[name] {
			places[i] = t.shadowOf(name)
		}
	}
	// The fingerprints are read first, so that a change in between fails confirm.
	fingerprints, err := askOfEach[string](ctx, t.session, "SELECT "+fingerprintSQL+" FROM (SELECT $1::text) u (n)", places)
	if err != nil {
		return err
	}
	found, err := t.describeAll(ctx, places)
	if err != nil {
		return unfit(err)
	}
	for i, source := range sources {
		r, err := t.newRelation(source, places[i], found[i])
		if err != nil {
			return unfit(err)
		}
		// It lacks what is lifted, so it is good only until that is restored.
		r.fingerprint, r.provisional, t.relations[source] = fingerprints[i], len(t.lifted) > 0, r
		t.altered = t.altered || r.provisional
	}
	return nil
}

func (s *session) newRelation(source *table.Table, place table.Name, found *catalogTable) (*relation, error) {
	if found == nil {
		return nil, refuseAbsent(place)
	}
	find := (*catalogTable).flaws
	if s.onlyFills {
		find = (*catalogTable).columnFlaws
	}
	if refusal := refuseFlaws(source.Name, find(found, source)); refusal != nil {
		return nil, refusal
	}
	r := &relation{catalogTable: found, source: source, name: pgsql.Table(place), replanAt: 1000}
	for _, c := range source.Columns {
		target := r.column(c.Name)
		r.columns = append(r.columns, column{
			codec: s.codecFor(c.Type, target), name: pgsql.Quote(c.Name),
			folds: target.Folds, generated: target.Generated, pinned: target.Identity || r.inUniqueIndex(c.Name),
		})
	}
	for _, c := range r.Columns {
		if !c.Generated && source.Index(c.Name) < 0 {
			r.extras = append(r.extras, pgsql.Quote(c.Name))
		}
	}
	r.identity = applier.Identity(source)
	return r, nil
}

// inUniqueIndex errs towards yes.
func (c *catalogTable) inUniqueIndex(name string) bool {
	generated := func(name string) bool { return c.column(name).Generated }
	return slices.ContainsFunc(c.Indexes, func(i index) bool {
		return i.Unique && (i.Computed || slices.Contains(i.Columns, name) || slices.ContainsFunc(i.Columns, generated))
	})
}

// parentsFirst orders relations by their foreign keys, as far as cycles allow.
func parentsFirst(relations []*relation) []*relation {
	waiting := make(map[uint32]*relation, len(relations))
	for _, r := range relations {
		waiting[r.OID] = r
	}
	ordered := make([]*relation, 0, len(relations))
	var visit func(oid uint32)
	visit = func(oid uint32) {
		if r := waiting[oid]; r != nil {
			delete(waiting, oid)
			for i := range r.ForeignKeys {
				visit(r.ForeignKeys[i].Parent)
			}
			ordered = append(ordered, r)
		}
	}
	for _, r := range relations {
		visit(r.OID)
	}
	return ordered
}
