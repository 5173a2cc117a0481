package capture

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/schemas"
)

const (
	// maxTries is how often a load may start again before it waits for an operator.
	maxTries = 6
	// sweepEvery is how often the plans of loads that are over are removed.
	sweepEvery = 10 * time.Second
)

// loads holds a task's loads: which there are, and what becomes of them.
type loads struct {
	route   *route
	loading *loading
	backlog backlog
	// all is in the order of the ids, and so is each list of byTable.
	all     []*load
	byTable map[table.Name][]*load
	lineup  lineup
	// unposted are the entries that the plans topic lacks so far.
	unposted []plans.Entry
	// described is the last description of the task, and roster names the roster that it follows.
	described *plans.Task
	roster    string
	// ended is as in [plans.Task].
	ended uint64
	// renamed holds the names that edited rules give to tables that will be loaded again.
	renamed map[table.Name]table.Name
	// withheld holds the tables whose requests wait for an edit of the rules to be accepted.
	withheld map[table.Name]bool
	// foreseen holds the tables whose loads the source heard of as it opened.
	foreseen map[table.Name]bool
	// atOpen lists the tables as the session began, for any goroutine.
	atOpen []opened
	// members is by the names on the topics, as of the roster.
	members map[table.Name]*member
	swept   time.Time
}

type opened struct {
	plans.Member
	// loaded is the highest position at which the table has been read.
	loaded uint64
}

func newLoads(r *route, l *loading) *loads {
	s := &loads{route: r, loading: l, described: r.board.Task(), renamed: map[table.Name]table.Name{}, backlog: backlog{route: r}}
	s.byTable = map[table.Name][]*load{}
	l.watch(r.board)
	for _, stored := range r.board.Loads() {
		d := s.add(*stored)
		if d.Phase != plans.Reading && d.Phase != plans.Read {
			continue
		}
		for _, c := range r.board.Chunks(d.ID) {
			if c.Number < d.Chunks {
				d.chunks = append(d.chunks, *c)
			}
			if c.Read != nil {
				s.backlog.add(d, c.ChunkID, c.Read)
			}
		}
	}
	return s
}

func (s *loads) add(stored plans.Load) *load {
	d := &load{Load: stored, loads: s, stalePins: s.loading.pins.serial}
	d.Rounds = slices.Clone(d.Rounds)
	d.jobs, d.cancel = context.WithCancel(s.loading.jobs)
	s.all, s.byTable[d.Table] = append(s.all, d), append(s.byTable[d.Table], d)
	return d
}

// remove is for a load whose place another has taken.
func (s *loads) remove(d *load) {
	d.gone = true
	d.cancel()
	at, _ := slices.BinarySearchFunc(s.all, d.ID, func(other *load, id int64) int { return cmp.Compare(other.ID, id) })
	s.all = slices.Delete(s.all, at, at+1)
	s.byTable[d.Table] = slices.DeleteFunc(s.byTable[d.Table], func(other *load) bool { return other == d })
	s.unposted = append(s.unposted, plans.Entry{Load: &plans.Load{ID: d.ID}, Remove: true})
}

// wanted returns the tables that have a load before them: with forAll, one for all targets.
func (s *loads) wanted(forAll bool) map[table.Name]bool {
	wanted := map[table.Name]bool{}
	want := func(name table.Name, wish plans.Wish) {
		if !forAll || wish.Target == "" {
			wanted[name] = true
		}
	}
	for _, request := range s.route.board.Requests() {
		want(request.Table, request.Wish)
	}
	for _, d := range s.all {
		if d.Phase == plans.Pending || d.Phase == plans.Failed && !s.route.retried {
			want(d.Table, d.Wish)
		}
	}
	return wanted
}

// requested reports whether there are requests to take, or to try a refused edit with.
// They are taken only as a session opens, when the source can read a table's definition afresh.
func (s *loads) requested() bool {
	return s.loading.source != nil && slices.ContainsFunc(s.route.board.Requests(), func(request *plans.Request) bool {
		return !s.withheld[request.Table] || !slices.Contains(s.route.retriedFor, request.ID)
	})
}

func (s *loads) busy() bool {
	return s.requested() || slices.ContainsFunc(s.all, func(d *load) bool {
		return d.Phase == plans.Pending || d.Phase == plans.Reading || d.Phase == plans.Read && s.loading.AwaitTarget
	}) && s.loading.source != nil
}

// open stores the loads that are due as a session begins.
func (s *loads) open(ctx context.Context) error {
	r := s.route
	// The task is described before its first roster is stored.
	if r.refs.Roster != "" && s.described == nil {
		return r.Lost(r.Plans(), "it was deleted, and with it the record of which tables are to be loaded")
	}
	for _, m := range r.members {
		m.disturb(max(s.loading.publisher.highest, s.loading.publisher.at.Position))
	}
	if s.loading.source != nil {
		// Any other request waits for the next session, unless an edit of the rules rests on it.
		for _, request := range r.board.Requests() {
			if (s.foreseen[request.Table] || len(s.renamed) > 0) && !s.withheld[request.Table] {
				s.take(request)
			}
		}
		for _, d := range slices.Clone(s.all) {
			if name, ok := s.renamed[d.Table]; ok && d.Phase == plans.Pending && name != d.Table {
				s.begin(name, d.Wish, 0, "its name has changed")
			} else if d.Phase == plans.Failed && !r.retried && !d.gone {
				s.begin(cmp.Or(name, d.Table), d.Wish, 0, "capture was started again")
			} else if d.underWay() && !d.Counts(r.board.Chunks(d.ID)) {
				s.begin(d.Table, d.Wish, d.Try, "Kafka has lost a part of its plan")
			}
		}
		r.retried = true
	}
	s.muster()
	if err := s.refusePartial(); err != nil {
		return err
	}
	if s.described != nil && r.mode == plans.FullLoad && !s.busy() {
		s.ended = s.described.Ended
	}
	loaded := map[table.Name]uint64{}
	for _, d := range s.all {
		for _, round := range d.Rounds {
			loaded[d.Table] = max(loaded[d.Table], round.Position)
		}
	}
	for _, m := range r.members {
		s.atOpen = append(s.atOpen, opened{m.Member, loaded[m.Target]})
	}
	return s.post(ctx)
}

// refusePartial keeps changes from following a load that has left partitions out.
// A target would pass over theirs, or lack the rows that they change.
func (s *loads) refusePartial() error {
	for _, d := range s.all {
		if r := s.route; r.mode != plans.FullLoad && d.LeavesPartitionsOut() && s.members[d.Table] != nil {
			return &stop.Error{
				Subject: "table " + d.Table.String(), Misconfigured: true,
				Problem: "partitions-list has left partitions out of its load, so its changes cannot be replicated",
				Remedy:  "give --mode full-load; or remove the list, or put a filter in its place, and run: " + plans.ReloadCommand(r.Name, d.Table),
			}
		}
	}
	return nil
}

// take turns a request into a load, unless it is void.
func (s *loads) take(request *plans.Request) {
	defer func() { s.unposted = append(s.unposted, plans.Entry{Request: request, Remove: true}) }()
	name, try := cmp.Or(s.renamed[request.Table], request.Table), 0
	for _, d := range slices.Concat(s.byTable[name], s.byTable[request.Table]) {
		if d.Table == name && request.After != 0 && d.ID > request.After && (d.Target == "" || d.Target == request.Target) {
			return
		} else if d.ID == request.After && request.Again {
			try = d.Try + 1
		}
	}
	s.begin(name, request.Wish, try, request.Reason)
}

// begin plans a load, in the place of the table's earlier ones.
func (s *loads) begin(name table.Name, wish plans.Wish, try int, reason string) {
	id := int64(1)
	if len(s.all) > 0 {
		id = s.all[len(s.all)-1].ID + 1
	}
	earlier := slices.Clone(s.byTable[name])
	d := s.add(plans.Load{ID: id, Table: name, Wish: wish, Phase: plans.Pending, Try: try})
	d.notBefore = time.Now().Add(time.Duration(try) * time.Second)
	if d.store(); try >= maxTries {
		d.fail(fmt.Sprintf("it had to start again %d times, the last because %s", try, reason),
			"keep DDL and unlogged writes off the table while it loads, and raise the source's undo retention")
	} else if reason != "" {
		s.route.log.Info("loading a table again", "table", name.String(), "reason", reason)
	}
	for _, old := range earlier {
		switch {
		case wish.Target == "" || wish.Target == old.Target:
			s.remove(old)
		case old.Target == "" && old.underWay():
			// Nobody may ever copy the rest. A target that wants it asks for its own.
			old.enter(plans.Released)
		}
	}
}

// muster follows the task's tables: it plans a load for each that is hidden, and
// cancels those of tables that have left.
func (s *loads) muster() {
	s.members = s.route.byTarget()
	planned := map[table.Name]bool{}
	for _, d := range s.all {
		if m := s.members[d.Table]; m == nil && (d.underWay() || d.Phase == plans.Failed) {
			d.enter(plans.Cancelled)
		} else if d.Phase == plans.Pending && d.Target == "" {
			planned[d.Table] = true
		}
	}
	for _, m := range s.route.sortedMembers() {
		if m.Hidden && m.mapped != nil && !planned[m.Target] {
			s.begin(m.Target, plans.Wish{}, 0, "")
		}
	}
}

// reveal publishes the hidden tables that are ready, once their loads are stored.
// With all, it registers the other tables' definitions even if there is none.
func (s *loads) reveal(ctx context.Context, all bool) error {
	var ready []*member
	for _, d := range s.all {
		if m := s.members[d.Table]; d.Phase == plans.Pending && d.Target == "" && m.Hidden && !m.Unsettled && !s.loading.publisher.repeating() {
			ready = append(ready, m)
		}
	}
	if len(ready) > 0 {
		if err := s.post(ctx); err != nil {
			return err
		}
	} else if !all {
		return nil
	}
	for _, m := range ready {
		m.disturb(max(s.loading.publisher.highest, s.loading.publisher.at.Position))
		m.Hidden = false
	}
	return s.route.relabel(ctx)
}

// step reports whether a load waits for the log to be read further.
func (s *loads) step(ctx context.Context) (waiting bool, err error) {
	if _, err := s.route.board.Changed(); err != nil || s.loading.source == nil {
		return false, err
	}
	if name := s.loading.publisher.at.roster.Name; name != s.roster {
		s.roster, s.lineup.due = name, time.Time{}
		s.muster()
		s.describe()
	}
	if !s.lineup.isDue() {
		err := s.lineup.advance(ctx)
		return s.lineup.waiting, err
	}
	if err := s.lineup.review(ctx, s.all); err != nil {
		return false, err
	}
	s.backlog.trim()
	if time.Since(s.swept) >= sweepEvery {
		s.unposted, s.swept = append(s.unposted, s.route.board.Stale()...), time.Now()
	}
	return s.lineup.waiting, s.reveal(ctx, false)
}

// hasRoom reports whether a round may begin while so many chunks are queued.
func (s *loads) hasRoom(queued int) bool { return queued < 2*s.loading.Sessions && !s.backlog.full() }

// startChunk reports whether it found a chunk to read.
func (s *loads) startChunk() bool {
	first := s.lineup.reader()
	if first == nil || s.backlog.full() {
		return false
	}
	first.startChunk()
	return true
}

// describe keeps the plans topic's description of the task true.
func (s *loads) describe() {
	r := s.route
	task := &plans.Task{Mode: r.mode, Loadable: s.loading.source != nil, Began: r.began, Ended: s.ended}
	task.Database, task.Refused = s.loading.publisher.database, r.refusal
	for _, m := range r.sortedMembers() {
		task.Tables = append(task.Tables, m.Member)
	}
	if !reflect.DeepEqual(task, s.described) {
		s.described, s.unposted = task, append(s.unposted, plans.Entry{Task: task})
	}
}

// post commits the unposted entries, and waits until the board shows them.
func (s *loads) post(ctx context.Context) error {
	if s.roster == "" || s.ended != 0 {
		s.describe()
	}
	if len(s.unposted) == 0 {
		return nil
	}
	r := s.route
	if !r.out.Opened().IsZero() { // A watermark ends every Kafka transaction that has changes.
		if err := s.loading.publisher.commit(ctx); err != nil {
			return err
		}
	}
	records := make([]*kgo.Record, len(s.unposted))
	for i, e := range s.unposted {
		records[i] = e.Record(r.Task.Task, r.ledger.control[schemas.KindPrivate])
		if len(records[i].Value) > partBytes {
			return &stop.Error{
				Subject: "task " + r.Name, Problem: fmt.Sprintf("its entry %q on %s is larger than a Kafka record may be", records[i].Key, r.Plans()),
				Remedy: "divide its tables among more tasks",
			}
		}
	}
	s.unposted = nil
	end, err := r.out.CommitRecords(ctx, records)
	if err != nil {
		return err
	}
	return r.board.Confirm(ctx, end, records)
}
