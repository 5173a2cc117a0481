package archive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"redoline/capture/oracle/threads"
	"redoline/pkg/stop"
)

// settling is how long a folder that is followed must stand still before a
// fault in it counts.
const settling = 10 * time.Second

var _ threads.Shelf = (*Folder)(nil)

func (f *Folder) name() string { return strings.Join(f.Paths, ", ") }

// logs returns the sound files, in the order of their logs and the largest copy first.
func (f *Folder) logs() []file {
	logs := slices.DeleteFunc(slices.Collect(maps.Values(f.files)), func(f file) bool { return f.err != nil })
	slices.SortFunc(logs, func(a, b file) int {
		return cmp.Or(cmp.Compare(a.header.ResetlogsSCN, b.header.ResetlogsSCN), cmp.Compare(a.header.Thread, b.header.Thread),
			cmp.Compare(a.header.Sequence, b.header.Sequence), cmp.Compare(b.size, a.size), cmp.Compare(a.path, b.path))
	})
	return logs
}

// firstSuspect names a damaged file that may be a log which is needed. Its header
// does not tell, so only a sound file of the same name elsewhere excuses it.
func (f *Folder) firstSuspect() error {
	sound, shapes := map[string]bool{}, map[string]bool{}
	for _, found := range f.files {
		if found.err == nil {
			sound[found.name()], shapes[found.shape()] = true, true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(f.files)) {
		if found := f.files[path]; found.suspect(shapes) && !sound[found.name()] {
			return damaged(path, found.err)
		}
	}
	return nil
}

// Origin returns a cursor, with no places, in the oldest incarnation that the
// folder holds. If database is 0, it is the one that most logs are of.
func (f *Folder) Origin(database uint32) (threads.Cursor, error) {
	if err := f.Scan(); err != nil {
		return threads.Cursor{}, err
	}
	logs, votes := f.logs(), map[uint32]int{}
	if len(logs) == 0 {
		return threads.Cursor{}, cmp.Or[error](f.firstSuspect(), &stop.Error{
			Subject: f.name(), Problem: fmt.Sprintf("none of its %d files is an archived redo log", len(f.files)),
			Remedy: "name the folder that holds the logs; unpack them if they are compressed, or restore them with RMAN if they are in a backup",
		})
	}
	first := logs[0].header
	for _, log := range logs {
		votes[log.header.DatabaseID]++
	}
	for _, log := range logs {
		if votes[log.header.DatabaseID] > votes[first.DatabaseID] {
			first = log.header
		}
	}
	return threads.Cursor{Database: cmp.Or(database, first.DatabaseID), Resetlogs: first.ResetlogsID}, nil
}

// Survey implements [threads.Shelf].
func (f *Folder) Survey(_ context.Context, from threads.Cursor) (*threads.Survey, error) {
	if err := f.Scan(); err != nil {
		return nil, err
	}
	logs := f.logs()
	s := &threads.Survey{Horizon: threads.Never}
	for _, log := range logs {
		switch h := log.header; {
		case h.DatabaseID != from.Database:
			return nil, &stop.Error{
				Subject: "log " + log.path, Problem: fmt.Sprintf("it belongs to another database, %s with id %d; the task's has id %d", h.DatabaseName, h.DatabaseID, from.Database),
				Remedy: "move the other database's logs out of the folder, or correct --source or the dictionary's database_id, and run the same command again",
			}
		case h.ResetlogsID == from.Resetlogs:
			f.list(s, log)
		case h.PreviousResetlogsID == from.Resetlogs && (s.Branch == nil || s.Branch.Resetlogs == h.ResetlogsID):
			s.Branch = &threads.Branch{Resetlogs: h.ResetlogsID, SCN: h.ResetlogsSCN}
		}
	}
	if err := checkLineage(logs, from.Resetlogs); err != nil {
		return nil, err
	}
	return s, f.checkThreads(s, from)
}

func (f *Folder) list(s *threads.Survey, found file) {
	h := found.header
	if n := len(s.Threads); n == 0 || s.Threads[n-1].Number != h.Thread {
		s.Threads = append(s.Threads, threads.Thread{Number: h.Thread})
	}
	t := &s.Threads[len(s.Threads)-1]
	if n := len(t.Logs); n == 0 || t.Logs[n-1].Sequence != h.Sequence {
		t.Logs = append(t.Logs, threads.Log{Sequence: h.Sequence, LowSCN: h.LowSCN, NextSCN: h.NextSCN, LowTime: h.LowTime, OpensThread: h.OpensThread()})
	}
	log := &t.Logs[len(t.Logs)-1]
	log.Paths, t.Closed = append(log.Paths, found.path), h.EndsThread || f.Loose
}

// checkLineage refuses logs that do not lie on one line of incarnations through ours.
func checkLineage(logs []file, ours uint32) error {
	parent, child := map[uint32]uint32{}, map[uint32]uint32{}
	for _, log := range logs {
		parent[log.header.ResetlogsID], child[log.header.PreviousResetlogsID] = log.header.PreviousResetlogsID, log.header.ResetlogsID
	}
	line := map[uint32]bool{ours: true}
	for _, next := range []map[uint32]uint32{parent, child} {
		for id, ok := next[ours]; ok && !line[id]; id, ok = next[id] {
			line[id] = true
		}
	}
	for _, log := range logs {
		if !line[log.header.ResetlogsID] {
			return &stop.Error{
				Subject: "log " + log.path,
				Problem: fmt.Sprintf("it belongs to another incarnation of the database: RESETLOGS id %d is not the one line that leads on from the task's, %d", log.header.ResetlogsID, ours),
				Remedy:  "leave only the logs of one line of incarnations in the folder, and run the same command again",
			}
		}
	}
	return nil
}

func (f *Folder) checkThreads(s *threads.Survey, from threads.Cursor) error {
	for _, number := range f.Threads {
		_, begun := from.Place(number)
		if !begun && !slices.ContainsFunc(s.Threads, func(t threads.Thread) bool { return t.Number == number }) {
			return cmp.Or[error](f.firstSuspect(), &stop.Error{
				Subject: f.name(), Problem: fmt.Sprintf("it has no log of thread %d, which the dictionary lists", number),
				Remedy: "add that instance's archived logs, and run the same command again",
			})
		}
	}
	return nil
}

// Open implements [threads.Shelf].
func (f *Folder) Open(_ context.Context, path string) (threads.File, error) { return os.Open(path) }

// Trouble implements [threads.Shelf].
func (f *Folder) Trouble(_ context.Context, t threads.Trouble) error {
	if f.Follow && time.Since(f.changed) < settling {
		return nil
	}
	if len(t.Failures) > 0 {
		return damaged(t.Failures[0].Path, t.Failures[0].Err)
	}
	switch suspect := f.firstSuspect(); {
	case !t.Overtaken:
		return suspect
	case suspect != nil:
		return fmt.Errorf("sequence %d of thread %d is missing, and may be %w", t.Sequence, t.Thread, suspect)
	}
	return &stop.Error{
		Subject: f.name(), Position: fmt.Sprintf("SCN %d", t.SCN),
		Problem: fmt.Sprintf("sequence %d of thread %d is missing, and later logs are there", t.Sequence, t.Thread),
		Remedy:  "put that archived log in the folder, and run the same command again",
	}
}
