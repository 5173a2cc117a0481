package applier

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"redoline/pkg/plans"
	"redoline/pkg/table"
	"redoline/pkg/topics"
)

// TableStatus is an account of a table that is not live.
type TableStatus struct {
	Name table.Name `json:"name"`
	// State is "loading", "catching up", "held" for a table that no load is coming
	// for, or "asked for" while a request waits for capture.
	State string `json:"state"`
	// Of the Chunks planned, capture has read some, and the target has copied some.
	Chunks       int   `json:"chunks"`
	ChunksRead   int   `json:"chunks_read"`
	ChunksCopied int   `json:"chunks_copied"`
	RowsRead     int64 `json:"rows_read"`
	RowsCopied   int64 `json:"rows_copied"`
	Rounds       int   `json:"rounds"`
	// Began is the source's time of the first round, and Bytes estimates the table's size there.
	Began time.Time `json:"began,omitzero"`
	Bytes int64     `json:"bytes,omitempty"`
	// Note says what the table waits for.
	Note string `json:"note,omitempty"`
	Stop *Stop  `json:"stop,omitempty"`
}

// Planned is what a task's plans topic says of it.
type Planned struct {
	plans.Task
	// Unlive holds the tables that are not live, and those whose reload is asked for.
	Unlive []TableStatus
}

// ReadPlans describes a task for a target. If that is nil, a table is live once any
// target has copied it.
func ReadPlans(ctx context.Context, task topics.Task, target *Status) (Planned, error) {
	board, err := plans.Glance(ctx, task)
	if errors.Is(err, topics.ErrNoTask) {
		return Planned{}, nil
	} else if err != nil {
		return Planned{}, err
	}
	defer board.Close()
	return Planned{*cmp.Or(board.Task(), &plans.Task{}), describeTables(task, board, target)}, nil
}

func describeTables(task topics.Task, board *plans.Board, target *Status) []TableStatus {
	var id string
	loads := map[table.Name]*TableLoad{}
	if target != nil {
		id = target.ID
		for _, l := range target.Loads {
			loads[l.Table] = l
		}
	}
	for _, plan := range unseen(board.Latest(id), loads) {
		if !isCancelled(plan) && (target != nil || plan.Phase != plans.Released) {
			loads[plan.Table] = &TableLoad{Table: plan.Table, ID: plan.ID, Stage: Waiting}
		}
	}
	var tables []TableStatus
	for _, l := range loads {
		if l.Held() && (l.Selected || !l.Cancelled) {
			tables = append(tables, describeTable(task, board, l))
		}
	}
	for _, request := range board.Requests() {
		if request.Target != "" {
			continue // The target's own record tells of it.
		}
		at := slices.IndexFunc(tables, func(t TableStatus) bool { return t.Name == request.Table })
		if at < 0 {
			at, tables = len(tables), append(tables, TableStatus{Name: request.Table, State: "asked for"})
		}
		tables[at].Note = "a reload is asked for, and capture has not taken the request yet"
	}
	slices.SortFunc(tables, func(a, b TableStatus) int { return cmp.Compare(a.Name.String(), b.Name.String()) })
	return tables
}

func describeTable(task topics.Task, board *plans.Board, l *TableLoad) TableStatus {
	s := TableStatus{Name: l.Table, State: "loading", ChunksCopied: l.Chunks, RowsCopied: l.Rows, Stop: l.Stop}
	if plan := board.Load(l.ID); plan != nil && l.Asked == nil {
		if s.Chunks, s.Rounds, s.Note = plan.Chunks, len(plan.Rounds), plan.Note; plan.Phase == plans.Failed {
			s.Note, s.Stop = "", cmp.Or(s.Stop, &Stop{Subject: "table " + l.Table.String(), Problem: plan.Note, Remedy: plan.Remedy})
		}
		if len(plan.Rounds) > 0 {
			s.Began = plan.Rounds[0].Time
		}
	}
	for _, c := range board.Chunks(l.ID) {
		if s.Bytes += c.Range.Bytes; c.Read != nil {
			s.ChunksRead, s.RowsRead = s.ChunksRead+1, s.RowsRead+c.Read.Rows
		}
	}
	// The board drops the chunks of a load that is done.
	s.ChunksRead, s.RowsRead = max(s.ChunksRead, l.Chunks), max(s.RowsRead, l.Rows)
	switch {
	case l.Cancelled:
		s.State, s.Note = "held", "its load was cancelled; if it is to stay in the task: "+plans.ReloadCommand(task.Name, l.Table)
	case l.Asked != nil:
		s.Note = "a new load is asked for, as " + l.Asked.Reason
	case l.Stage == Indexing:
		s.Note = "building its keys and indexes, or merging its rows"
	case l.Stage == CatchingUp:
		s.State = string(CatchingUp)
	}
	return s
}

// Stops returns the task's stop, and those of its tables and foreign keys.
func (s *Status) Stops() (stops []*Stop) {
	stops = append(stops, s.Stop)
	for _, l := range s.Loads {
		stops = append(stops, l.Stop)
	}
	for _, k := range s.Keys {
		stops = append(stops, k.Stop)
	}
	return slices.DeleteFunc(stops, func(s *Stop) bool { return s == nil })
}
