package capture

import (
	"context"
	"maps"
	"slices"

	"redoline/pkg/mapping"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/schemas"
)

// label is what a table's records have in common.
type label struct {
	name                       table.Name
	schema                     schemas.ID
	key, schemaName, tableName []byte
}

func newLabel(name table.Name, schema schemas.ID) *label {
	return &label{name, schema, []byte(name.String()), []byte(name.Schema), []byte(name.Table)}
}

// member is one of a task's tables, as the entries so far have left it.
type member struct {
	standing
	// source is nil if the source has no definition, and mapped also if the table is broken.
	source *table.Table
	mapped *mapping.Table
	// label is nil unless the table is in the selection.
	label *label
	pulse
}

// member returns nil for a table that is not the task's.
func (r *route) member(number int) *member {
	if number >= len(r.numbered) {
		return nil
	}
	return r.numbered[number]
}

// enter makes m the table that the source gives a number, or with nil removes that.
func (r *route) enter(number int, m *member) {
	for len(r.numbered) <= number {
		r.numbered = append(r.numbered, nil)
	}
	if old := r.numbered[number]; old != nil && r.members[old.Source] == old {
		delete(r.members, old.Source)
	}
	if r.numbered[number], r.selected, r.reshaped = m, "", true; m != nil {
		r.members[m.Source] = m
	}
}

// byTarget returns the tables by their names on the topics.
func (r *route) byTarget() map[table.Name]*member {
	members := make(map[table.Name]*member, len(r.members))
	for _, m := range r.members {
		if members[m.Target] == nil || m.mapped != nil {
			members[m.Target] = m
		}
	}
	return members
}

// parent finds what a foreign key may refer to.
func (r *route) parent(name table.Name) (*table.Table, mapping.Past) {
	if m := r.members[name]; m != nil && !m.Hidden && m.Broken == "" {
		return m.source, m.Past
	}
	return nil, mapping.Past{}
}

func (r *route) mapMember(m *member) (*mapping.Table, error) {
	return r.rules.MapAmong(m.source, m.Past, r.parent)
}

// logNotices says what the user should know of a table's mapping, as that will be
// once the tables that wait for their loads are published.
func (r *route) logNotices(m *member) {
	mapped, err := r.rules.MapAmong(m.source, m.Past, func(name table.Name) (*table.Table, mapping.Past) {
		if other := r.members[name]; other != nil {
			return other.source, other.Past
		}
		return nil, mapping.Past{}
	})
	if err == nil {
		r.logOnce(mapped.Notices)
	}
}

func (r *route) logOnce(notices []string) {
	if r.noticed == nil {
		r.noticed = map[string]bool{}
	}
	for _, notice := range notices {
		if !r.noticed[notice] {
			r.noticed[notice] = true
			r.log.Warn(notice)
		}
	}
}

// reloading adds the source's names of the tables that have a load before them.
func (r *route) reloading(names map[table.Name]bool) {
	wanted := r.loads.wanted(false)
	r.loads.foreseen = wanted
	for _, m := range r.members {
		if wanted[m.Target] || wanted[r.rules.Name(m.Source)] {
			names[m.Source] = true
		}
	}
}

// editDeservesRetry reports whether this session goes on without an edit that was
// refused, and finds requests that may be for the reload which the refusal asked for.
func (r *route) editDeservesRetry() (retry bool) {
	if r.edit || r.edited == nil {
		return false
	}
	var ids []string
	for _, request := range r.board.Requests() {
		ids, retry = append(ids, request.ID), retry || !slices.Contains(r.retriedFor, request.ID)
	}
	r.retriedFor = ids
	return retry
}

// awaitingEdit returns the tables that a refused edit would map otherwise. Their
// requests wait, as a load by the old rules is not what was asked for.
func (r *route) awaitingEdit() map[table.Name]bool {
	awaiting := map[table.Name]bool{}
	for _, m := range r.members {
		if r.edit || r.edited == nil || m.source == nil || !r.edited.Selects(m.Source) {
			continue
		}
		if mapped, err := r.edited.MapAmong(m.source, m.Past, r.parent); err != nil || !m.isMappedAs(mapped) {
			awaiting[m.Target] = true
		}
	}
	return awaiting
}

func (m *member) isMappedAs(mapped *mapping.Table) bool {
	return mapped.Rules == m.Rules && mapped.Target.Name == m.Target
}

// refuseChanged is for tables whose rules have changed, and that have no load before them.
func (r *route) refuseChanged(changed []*member) error {
	var sources, targets []table.Name
	for _, m := range changed {
		sources, targets = append(sources, m.Source), append(targets, m.Target)
	}
	subject, problem := "table ", "its mapping has changed"
	if len(changed) > 1 {
		subject, problem = "tables ", "their mapping has changed"
	}
	return &stop.Error{
		Subject: subject + table.Join(sources, ", "), Misconfigured: true,
		Problem: problem + ", and the rows that are replicated already were mapped by the old rules",
		Remedy:  "go back to the old rules, or load again by the new ones: " + plans.ReloadCommand(r.Name, targets...),
	}
}

// enrol sets the source's tables against those that the checkpoint lists. With
// fresh, the source has just begun, so that it reads every transaction whole. published
// is as in [Resume].
func (r *route) enrol(definitions map[int]*table.Table, fresh, published bool) error {
	if r.editDeservesRetry() {
		return ErrReopen
	}
	// A task that has published nothing takes whatever it is given.
	blank := r.mark.Published == 0 && len(r.loads.all) == 0 && (!published || r.last.Sequence == 0 || r.mode != plans.CDC || len(r.members) == 0)
	unlisted, listed := r.last.Sequence > 0 && r.refs.Roster == "", r.members
	maps.DeleteFunc(listed, func(name table.Name, _ *member) bool { return blank || !r.rules.Selects(name) })
	for _, number := range slices.Sorted(maps.Keys(definitions)) {
		source := definitions[number]
		if !r.rules.Selects(source.Name) {
			continue
		}
		m := listed[source.Name]
		if m == nil {
			m = r.newMember(source.Name)
			if added := blank || !unlisted; added && r.mode != plans.CDC {
				m.Hidden, m.Unsettled = true, !fresh
			} else if added && !blank && !fresh {
				return &stop.Error{
					Subject: "the task's settings", Misconfigured: true,
					Problem: source.Name.String() + " is new to the task, and the task has already passed over the earlier changes",
					Remedy:  "give --mode full-load-and-cdc, which loads the new tables alone; or give them a new --task, with --mode cdc and --start-at where their changes should begin",
				}
			}
		}
		m.source = source
		r.enter(number, m)
	}
	err := r.mapAll(blank || fresh)
	r.loads.withheld = r.awaitingEdit()
	return err
}

// mapAll maps every table by the task's rules. Unless free, it refuses rules that
// would shape a table's rows otherwise than those that are published.
func (r *route) mapAll(free bool) error {
	// Other targets would keep the rows of the old rules through one target's own load.
	wanted := r.loads.wanted(true)
	var all []*mapping.Table
	var changed []*member
	for _, m := range r.sortedMembers() {
		if m.source == nil {
			continue
		}
		mapped, err := r.mapMember(m)
		switch {
		case err != nil && m.Broken != "":
			continue
		case err != nil:
			return mapping.Refusal(m.Source, err)
		case m.Broken != "" && slices.ContainsFunc(r.sortedMembers(), func(other *member) bool { return other != m && other.Target == mapped.Target.Name }):
			continue
		case free || m.Hidden || m.Broken != "" || m.isMappedAs(mapped):
		case !wanted[m.Target] && !wanted[mapped.Target.Name]:
			changed = append(changed, m)
			continue
		default:
			r.loads.renamed[m.Target] = mapped.Target.Name
		}
		m.mapped, m.Target, m.Rules, m.Broken, all = mapped, mapped.Target.Name, mapped.Rules, "", append(all, mapped)
		m.Past = mapped.Past
		r.logNotices(m)
	}
	if len(changed) > 0 {
		return r.refuseChanged(changed)
	}
	r.logOnce(r.rules.Idle(all))
	return r.rules.CheckAll(all)
}

// relabel registers the definitions of the tables that are published. It maps them
// again first, as foreign keys depend on which those are.
func (r *route) relabel(ctx context.Context) error {
	var (
		shown []*member
		named []schemas.Named
	)
	for _, m := range r.numbered {
		if m == nil || m.Hidden || m.mapped == nil {
			continue
		}
		mapped, err := r.mapMember(m)
		if err != nil {
			return sourceError{err}
		}
		m.mapped, shown, named = mapped, append(shown, m), append(named, schemas.ForTable(mapped.Target))
	}
	ids, err := r.ledger.register(ctx, r.Changes(), named...)
	for i, id := range ids {
		shown[i].label = newLabel(shown[i].Target, id)
	}
	r.selected, r.reshaped = "", true
	return err
}

// selection returns the id of the present set of tables.
func (r *route) selection(ctx context.Context) (_ string, err error) {
	if r.selected == "" {
		var ids []schemas.ID
		for _, m := range r.numbered {
			if m != nil && m.label != nil {
				ids = append(ids, m.label.schema)
			}
		}
		r.selected, err = r.ledger.selection(ctx, ids)
	}
	return r.selected, err
}
