package ddl

import (
	"slices"

	"redoline/capture/oracle/dictionary"
	"redoline/pkg/table"
)

// descendants returns the followed tables that a chain of foreign keys leads
// from to a key for which start is true, each before its parents. Only keys
// that pass the filter count. cyclic says that there is no such order.
func (e *edit) descendants(start func(dictionary.ForeignKey) bool, filter func(*dictionary.Table, dictionary.ForeignKey) bool) (order []*dictionary.Table, cyclic bool) {
	children := map[table.Name][]*dictionary.Table{}
	var roots []*dictionary.Table
	for _, t := range e.env.Tables {
		for _, fk := range t.ForeignKeys {
			if parent := parentOf(fk); parent != t.FullName() && filter(t, fk) {
				if children[parent] = append(children[parent], t); start(fk) {
					roots = append(roots, t)
				}
			}
		}
	}
	finished := map[*dictionary.Table]bool{}
	var visit func([]*dictionary.Table)
	visit = func(tables []*dictionary.Table) {
		for _, t := range tables {
			if done, seen := finished[t]; seen {
				cyclic = cyclic || !done
				continue
			}
			finished[t] = false
			visit(children[t.FullName()])
			finished[t], order = true, append(order, t)
		}
	}
	visit(roots)
	return order, cyclic
}

func (e *edit) hasUnknownParent(fk dictionary.ForeignKey) bool {
	return e.env.lookup(parentOf(fk)) == nil
}

// truncateChildren follows TRUNCATE CASCADE. It is sure of a table only along
// validated keys between followed tables. Any other chain may or may not have
// carried it there.
func (e *edit) truncateChildren() {
	sure, cyclic := e.descendants(
		func(fk dictionary.ForeignKey) bool { return e.before != nil && e.refersHere(fk) },
		func(_ *dictionary.Table, fk dictionary.ForeignKey) bool { return !fk.Disabled })
	possible, _ := e.descendants(
		func(fk dictionary.ForeignKey) bool { return e.refersHere(fk) || e.hasUnknownParent(fk) },
		func(*dictionary.Table, dictionary.ForeignKey) bool { return true })
	const reason = "a TRUNCATE CASCADE may have emptied the table"
	if cyclic {
		sure = nil
		e.miss(reason)
	}
	for _, t := range possible {
		if !slices.Contains(sure, t) {
			e.reach(t, func(other *edit) {
				other.miss(reason)
				other.moveSegments()
			})
		}
	}
	for _, t := range sure {
		e.reach(t, (*edit).purgeAll)
	}
}

// missReferencePartitions marks the tables that are partitioned by a foreign key
// to the subject, and so lose rows with its partitions.
func (e *edit) missReferencePartitions() {
	tables, _ := e.descendants(
		func(fk dictionary.ForeignKey) bool {
			return e.refersHere(fk) || e.hasUnknownParent(fk) && (e.name.Schema == "" || e.name.Schema == fk.References.Schema)
		},
		func(t *dictionary.Table, _ dictionary.ForeignKey) bool {
			return t.Partitioning != nil && t.Partitioning.Method == dictionary.ByForeign
		})
	for _, t := range tables {
		e.reach(t, func(other *edit) {
			other.miss("the table is partitioned by reference, and may have lost rows with a partition of its parent")
			other.moveSegments()
		})
	}
}
