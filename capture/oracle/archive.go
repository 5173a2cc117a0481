// Package oracle makes Oracle a source of capture: a folder of archived logs, or
// a running database.
package oracle

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"redoline/capture"
	"redoline/capture/oracle/archive"
	"redoline/capture/oracle/catalog"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/follow"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/redoreader"
	"redoline/capture/oracle/threads"
	"redoline/capture/sorter"
	"redoline/pkg/mapping"
	"redoline/pkg/moment"
	"redoline/pkg/stop"
)

// Archive is a folder of archived logs, read with a dictionary file.
type Archive struct {
	folder     *archive.Folder
	dictionary *dictionary.Dictionary
	options    catalog.Options
	window     moment.Window
	log        *slog.Logger
}

// NewArchive checks the dictionary and the folder, so that a slip in either is
// told before any topic is made.
func NewArchive(folder, dictionaryFile string, rules mapping.Rules, w moment.Window, log *slog.Logger) (*Archive, error) {
	d, err := dictionary.Load(dictionaryFile)
	if err != nil {
		return nil, err
	}
	a := &Archive{
		folder:     &archive.Folder{Paths: []string{folder}, Threads: d.Threads, Follow: !w.UntilCaughtUp},
		dictionary: d, options: catalog.Options{Rules: rules, File: dictionaryFile}, window: w, log: log,
	}
	if _, err := mapped(d, a.options); err != nil {
		return nil, err
	}
	return a, a.folder.Scan()
}

// Open implements [capture.Source].
func (a *Archive) Open(ctx context.Context, from capture.Resume) (_ capture.Reader, err error) {
	logRemarks(a.log, a.options, a.dictionary)
	r := &follow.Reader{Logs: redoreader.Logs{Shelf: a.folder}, From: from, Window: a.window, Log: a.log}
	if r.Catalog, err = a.resume(ctx, from); err != nil || r.Catalog != nil {
		return r, err
	}
	if r.Catalog, err = catalog.New(a.dictionary, a.options); err != nil {
		return nil, err
	}
	r.Catalog.SetStart(a.window.Start.String())
	r.From.Checkpoint, err = a.first(ctx)
	return r, err
}

// resume is [restore], for a task that may have begun at the folder's first log.
// If there are earlier ones now, their commits are wanted too, unless the user
// gives the task's own start.
func (a *Archive) resume(ctx context.Context, from capture.Resume) (*catalog.Catalog, error) {
	if from.Checkpoint == nil {
		return nil, nil
	}
	cursor, err := threads.ParseCursor(from.Checkpoint.Read)
	if err != nil {
		return nil, err
	}
	if cursor.Since > 0 && a.window.Start.Position == cursor.Since {
		return restore(from, a.dictionary, a.options, moment.Moment{})
	}
	c, err := restore(from, a.dictionary, a.options, a.window.Start)
	if c == nil || c.Start() != "" || cursor.Since == 0 {
		return c, err
	}
	switch survey, err := a.folder.Survey(ctx, cursor); {
	case err != nil || survey.Earliest() > cursor.Since:
		return c, err
	case !from.Published:
		return nil, nil
	}
	return nil, &stop.Error{
		Subject: a.folder.Paths[0], Misconfigured: true,
		Problem: fmt.Sprintf("it now has logs from before SCN %d, where the task began, and their commits can no longer be put in order", cursor.Since+1),
		Remedy:  fmt.Sprintf("capture the folder under a new --task into a new target; or, if those commits are not wanted, add --start-at %d", cursor.Since),
	}
}

// first returns the checkpoint of a new task.
func (a *Archive) first(ctx context.Context) (*sorter.Checkpoint, error) {
	start := a.window.Start
	cursor, err := a.folder.Origin(a.dictionary.DatabaseID)
	if err != nil {
		return nil, err
	}
	survey, err := a.folder.Survey(ctx, cursor)
	for err == nil && survey.Branch != nil && survey.Branch.SCN <= start.Position {
		cursor.Resetlogs = survey.Branch.Resetlogs
		survey, err = a.folder.Survey(ctx, cursor)
	}
	if err != nil {
		return nil, err
	}
	var whole uint64
	cursor.Places, whole = survey.Seek(start.Position)
	cursor.Since = max(start.Position+1, whole) - 1
	refusal := &stop.Error{Subject: a.folder.Paths[0], Misconfigured: true, Remedy: fmt.Sprintf("add the earlier logs, or give --start-at %d", whole-1)}
	switch {
	case start.Position != 0 && start.Position+1 < whole:
		refusal.Problem = fmt.Sprintf("its logs begin at SCN %d, after --start-at", whole)
	case start.Position == 0 && survey.Earliest() < whole:
		refusal.Problem = fmt.Sprintf("some threads' logs begin at SCN %d and others' only at SCN %d, so commits in between may be missing", survey.Earliest(), whole)
	case !start.Time.IsZero() && whole > 0 && a.firstCommit(ctx, cursor).After(start.Time):
		refusal.Problem = "the first commit in its logs comes after --start-at, so earlier ones may be missing"
	default:
		return follow.First(cursor, start), nil
	}
	return nil, refusal
}

// firstCommit returns the time at which the first transaction ends, or zero. It
// leaves it to the reader to report damage.
func (a *Archive) firstCommit(ctx context.Context, from threads.Cursor) (first time.Time) {
	_ = a.walk(ctx, from, func(record *redo.Record) bool {
		at, ends := record.EndTime()
		if ends {
			first = at
		}
		return !ends
	})
	return first
}

// walk visits the folder's records from a cursor on, for as long as visit returns true.
func (a *Archive) walk(ctx context.Context, from threads.Cursor, visit func(*redo.Record) bool) error {
	merge, err := threads.Open(ctx, a.folder, from, threads.Cursor{})
	if err != nil {
		return err
	}
	defer merge.Close()
	for ; ; merge.Advance() {
		if record, err := merge.Peek(ctx); record == nil || !visit(record) {
			return err
		}
	}
}
