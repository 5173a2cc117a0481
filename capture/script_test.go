package capture_test

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"redoline/capture"
	"redoline/capture/sorter"
	"redoline/pkg/table"
	"redoline/schemas"
)

type action int

const (
	inserts action = iota
	alters
	gaps
	commits
	rollsBack
	parks
	reopens
	mutes
	unmutes
)

// event is one record of a scripted log. Its place in the log is its position.
type event struct {
	action action
	xid    string
	table  int
	text   string
	after  *table.Table
}

func insert(xid, text string) event { return event{action: inserts, xid: xid, text: text} }
func commit(xid string) event       { return event{action: commits, xid: xid} }

// transaction inserts rows of about size bytes each, and commits.
func transaction(xid string, rows, size int) (log []event) {
	for i := range rows {
		log = append(log, insert(xid, fmt.Sprint(i, strings.Repeat("x", size))))
	}
	return append(log, commit(xid))
}

func textTable(name, column string) *table.Table {
	return &table.Table{Name: table.Name{Schema: "app", Table: name}, Columns: []table.Column{{Name: column, Type: table.Type{Kind: table.Text}}}}
}

type textEncoder struct{}

func (textEncoder) Append(dst, stored []byte) ([]byte, error) {
	return schemas.AppendBytes(dst, stored), nil
}

// line stands for an inserted row.
func line(xid string, text []byte) string {
	return fmt.Sprintf("%s %.12s %08x", xid, text, crc32.ChecksumIEEE(text))
}

// committedRows is the answer key for a log of inserts.
func committedRows(log []event) (lines []string) {
	open := map[string][]string{}
	for _, e := range log {
		switch e.action {
		case inserts:
			open[e.xid] = append(open[e.xid], line(e.xid, []byte(e.text)))
		case commits:
			lines = append(lines, open[e.xid]...)
		}
	}
	return lines
}

// script is a [capture.Source] in memory. It starts with the table app.notes.
type script struct {
	log []event
	// oldest is the first event that has not been deleted.
	oldest int
	// If more is set, the source reads on from it until it is closed.
	more chan []event
	// padding makes the dictionary larger.
	padding int

	// opens has what each Open was given.
	opens []capture.Resume
}

func (s *script) Open(_ context.Context, from capture.Resume) (capture.Reader, error) {
	s.opens = append(s.opens, from)
	r := &scriptReader{script: s, at: sorter.Checkpoint{Read: "0", Resume: "0"}, open: map[string]*sorter.Transaction{}, altered: map[string][]event{}}
	if from.Checkpoint == nil {
		r.define(map[int]*table.Table{0: textTable("notes", "body")})
		return r, nil
	}
	var tables map[int]*table.Table
	err := json.Unmarshal(from.Checkpoint.Dictionary().Bytes, &tables)
	r.at = *from.Checkpoint
	r.define(tables)
	return r, err
}

type scriptReader struct {
	*script
	at      sorter.Checkpoint
	tables  map[int]*table.Table
	open    map[string]*sorter.Transaction
	altered map[string][]event
}

func (r *scriptReader) define(tables map[int]*table.Table) {
	r.tables, r.at.Dictionary = tables, sync.OnceValue(func() sorter.Dictionary {
		text, _ := json.Marshal(tables) // Definitions always marshal.
		return sorter.Dictionary{Name: string(text), Bytes: append([]byte(strings.Repeat(" ", r.padding)), text...)}
	})
}

func (r *scriptReader) Start() (sorter.Checkpoint, map[int]*table.Table) { return r.at, r.tables }
func (r *scriptReader) Close()                                           {}

func (r *scriptReader) Stream(ctx context.Context, s *sorter.Sorter) error {
	resume, err := s.Unpark(ctx, r.at.Resume, func(t *sorter.Transaction, xid []byte) error { r.open[string(xid)] = t; return nil })
	if err != nil {
		return err
	}
	read, _ := strconv.Atoi(r.at.Read) // This source wrote both cursors.
	next, _ := strconv.Atoi(resume)
	if next < r.oldest {
		return fmt.Errorf("event %d is deleted", next)
	}
	for ; ; next++ {
		if next == len(r.log) && !r.wait(ctx) {
			return ctx.Err()
		}
		e, replay := r.log[next], next < read
		if err := r.apply(ctx, s, e, next, replay); err != nil {
			return err
		}
		drained := next+1 == len(r.log)
		if replay || e.action == inserts && !drained {
			continue
		}
		r.at.Position, r.at.Read, r.at.Time = uint64(next+1), strconv.Itoa(next+1), commitTime(next+1)
		r.at.Muted = r.muted(next + 1)
		if err := s.Progress(ctx, r.at, drained); err != nil {
			return err
		}
		if e.action == reopens {
			return capture.ErrReopen
		}
	}
}

// muted returns the table that the first events leave muted, if any.
func (r *scriptReader) muted(events int) []table.Name {
	for _, e := range slices.Backward(r.log[:events]) {
		if e.action == mutes {
			return []table.Name{r.tables[e.table].Name}
		} else if e.action == unmutes {
			break
		}
	}
	return nil
}

func commitTime(position int) time.Time { return time.Unix(1e9+int64(position), 0).UTC() }

// wait reports whether the log has grown.
func (r *scriptReader) wait(ctx context.Context) bool {
	if r.more == nil {
		return false
	}
	select {
	case events, ok := <-r.more:
		r.log = append(r.log, events...)
		return ok
	case <-ctx.Done():
		return false
	}
}

func (r *scriptReader) apply(ctx context.Context, s *sorter.Sorter, e event, index int, replay bool) error {
	if e.xid != "" && r.open[e.xid] == nil {
		r.open[e.xid] = s.Begin(strconv.Itoa(index))
	}
	switch t := r.open[e.xid]; {
	case e.action == inserts:
		body, err := schemas.AppendChange(nil, nil, []schemas.Encoder{textEncoder{}}, nil, [][]byte{[]byte(e.text)})
		if err != nil {
			return err
		}
		return t.Add(sorter.Entry{Table: e.table, Op: schemas.OpInsert, Data: body}, nil)
	case e.action == gaps:
		t.Gap(e.table, r.tables[e.table].Name, e.text)
	case e.action == alters:
		a := sorter.Alteration{After: e.after}
		if e.after != nil {
			a.Columns = []schemas.Descent{{From: schemas.Added}}
		}
		r.altered[e.xid] = append(r.altered[e.xid], e)
		return t.Alter(e.table, a)
	case e.action == rollsBack, e.action == commits && replay:
		s.Discard(t)
		delete(r.open, e.xid)
	case e.action == commits:
		s.Commit(t, sorter.Commit{ID: e.xid, Position: uint64(index + 1), Time: commitTime(index + 1)})
		delete(r.open, e.xid)
		r.follow(r.altered[e.xid])
	case e.action == parks && !replay:
		states := map[*sorter.Transaction][]byte{}
		for xid, t := range r.open {
			states[t] = []byte(xid)
		}
		return s.Park(ctx, strconv.Itoa(index+1), states)
	}
	return nil
}

func (r *scriptReader) follow(alterations []event) {
	for _, e := range alterations {
		tables := maps.Clone(r.tables)
		if tables[e.table] = e.after; e.after == nil {
			delete(tables, e.table)
		}
		r.define(tables)
	}
}
