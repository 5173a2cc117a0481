package oracle

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"redoline/capture"
	"redoline/capture/oracle/catalog"
	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/deferred"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/flashback"
	"redoline/capture/oracle/follow"
	"redoline/capture/oracle/live"
	"redoline/capture/oracle/load"
	"redoline/capture/oracle/logfile"
	"redoline/capture/oracle/logminer"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/redoreader"
	"redoline/capture/oracle/threads"
	"redoline/capture/sorter"
	"redoline/pkg/mapping"
	"redoline/pkg/moment"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// Method is a way to read a running database's redo.
type Method string

// The methods.
const (
	LogMiner Method = "logminer"
	Binary   Method = "binary"
)

// Database is a running Oracle as a source.
type Database struct {
	Source *connect.Source
	// Primary, if set, is asked for the transactions that a standby cannot list.
	Primary *connect.Source
	// Method is by default the task's; for a new one, Binary on a standby and
	// LogMiner on a primary.
	Method Method
	// The binary reader reads logs in ASM through the instance ASM, and others
	// as Local files or else as BFILEs.
	ASM    *connect.Source
	Local  *logfile.Local
	Copies live.Copies
	// DictionaryFile, if set, stands in for the database's own dictionary.
	DictionaryFile string

	// Loads makes Check test what loads need too.
	Loads bool

	Rules  mapping.Rules
	Window moment.Window
	Log    *slog.Logger

	// reached is set once the database has answered. Before that, no answer is
	// more likely a wrong address than an outage.
	reached bool
	loader  *load.Loader
}

// opening is what it takes to open a reader.
type opening struct {
	*Database
	link    *live.Link
	shelf   *live.Shelf
	method  Method
	options catalog.Options
	file    *dictionary.Dictionary
	clock   follow.Live
	closers []func()
	// deletions finds deleted, the last deletion of a log.
	deletions live.Deletions
	deleted   sorter.Deletion
	// stream is the context of the reader's Stream, once that has begun.
	stream context.Context
}

// Open implements [capture.Source].
func (d *Database) Open(ctx context.Context, from capture.Resume) (capture.Reader, error) {
	o := &opening{Database: d, link: d.newLink()}
	reader, err := o.open(ctx, from)
	if err != nil {
		o.close()
	} else if d.loader != nil {
		d.loader.Follow(o.link)
	}
	return reader, err
}

// Loader implements [capture.Loadable]. After a later Open, it reads only the reader's database.
func (d *Database) Loader(sessions int) capture.Loader {
	d.loader = load.New(d.newLink(), sessions)
	return d.loader
}

func (d *Database) newLink() *live.Link { return &live.Link{Source: d.Source, Log: d.Log} }

// ask puts a question on a session of its own, and does not wait out an outage.
func (d *Database) ask(ctx context.Context, question func(*connect.Session, *database.Identity) error) error {
	link := d.newLink()
	defer link.Close()
	return d.unreachable(ctx, link.Try(ctx, question))
}

func (o *opening) close() {
	o.link.Close()
	for _, closeOne := range o.closers {
		closeOne()
	}
}

func (o *opening) open(ctx context.Context, from capture.Resume) (_ capture.Reader, err error) {
	var last threads.Cursor
	if from.Checkpoint != nil {
		if last, err = threads.ParseCursor(from.Checkpoint.Read); err != nil {
			return nil, err
		}
		o.link.DatabaseID, o.reached = last.Database, true
	}
	if err := o.connect(ctx, last); err != nil {
		return nil, err
	}
	if from.Checkpoint != nil {
		if err := o.checkContainer(from.Checkpoint); err != nil {
			return nil, err
		}
	}
	c, err := restore(from, o.file, o.options, o.Window.Start)
	start := o.Window.Start
	if c != nil {
		if c, err = o.reselect(ctx, c, from); c == nil && start.IsZero() {
			start = moment.Moment{Position: from.Checkpoint.Position}
		}
	}
	if err == nil && c == nil {
		c, from.Checkpoint, err = o.begin(ctx, start)
	}
	if err == nil {
		err = o.checkContainer(from.Checkpoint)
	}
	if err != nil {
		return nil, err
	}
	return o.reader(c, from), nil
}

// checkContainer stops a task whose checkpoint lies before a break in its container's history.
func (o *opening) checkContainer(at *sorter.Checkpoint) error {
	read, err := threads.ParseCursor(at.Read)
	if err != nil {
		return err
	}
	// A start that is a time has no position yet.
	return o.link.Identity().Container.CheckUnbroken(cmp.Or(max(at.Position, read.Since), read.SCN))
}

func (o *opening) connect(ctx context.Context, last threads.Cursor) (err error) {
	o.options = catalog.Options{Rules: o.Rules, File: o.DictionaryFile, Locate: func(w redo.SegmentWrite, objects []uint32) ([]uint32, error) {
		return o.link.Locate(cmp.Or(o.stream, ctx), w.DataObject, w.SCN, objects)
	}}
	values := &flashback.Reader{Link: o.link}
	o.options.Fetch = func(request deferred.Request) ([]deferred.Fetched, error) {
		return values.Fetch(cmp.Or(o.stream, ctx), request)
	}
	if o.DictionaryFile != "" {
		if o.file, err = dictionary.Load(o.DictionaryFile); err != nil {
			return err
		}
	}
	attempt := o.link.Try
	if o.reached {
		attempt = o.link.Do
	}
	err = attempt(ctx, func(s *connect.Session, id *database.Identity) error { return o.readClock(ctx, s, id) })
	if err != nil {
		return o.unreachable(ctx, err)
	}
	o.reached, o.shelf = true, &live.Shelf{Link: o.link, Copies: o.Copies}
	id := o.link.Identity()
	if o.file != nil {
		o.link.DatabaseID, o.file.Container = cmp.Or(o.file.DatabaseID, id.DatabaseID), cmp.Or(o.file.Container, &id.Container.ID)
	}
	o.method = cmp.Or(o.Method, Method(last.Reader))
	if o.method == "" && (last.Version != 0 || id.Role == database.PhysicalStandby) {
		o.method = Binary
	}
	if o.method = cmp.Or(o.method, LogMiner); last.Version != 0 && o.method != cmp.Or(Method(last.Reader), Binary) {
		return catalog.TooLate(fmt.Sprintf("the task began with another --reader than %s", o.method))
	}
	if o.method == Binary {
		o.openFiles()
		return nil
	}
	return o.link.Do(ctx, func(s *connect.Session, id *database.Identity) error { return database.CheckTracking(ctx, s, id) })
}

// unreachable makes a stop of a failure that would otherwise be waited out.
func (d *Database) unreachable(ctx context.Context, err error) error {
	if !connect.Retryable(err) || ctx.Err() != nil {
		return err
	}
	problem := strings.TrimPrefix(err.Error(), d.Source.String()+": ")
	return &stop.Error{Subject: "source " + d.Source.String(), Problem: problem, Remedy: "check --source, that the database is open, and that this host can reach it"}
}

func (o *opening) openFiles() {
	opener := logfile.Split{ASM: noASM{}}
	if o.Local != nil {
		opener.Other = *o.Local
	} else {
		files := logfile.NewBFile(o.Source)
		opener.Other, o.closers, o.shelf.ReadAhead = files, append(o.closers, files.Close), readAhead
	}
	if o.ASM != nil {
		asm := logfile.NewASM(o.ASM, 0)
		opener.ASM, o.closers, o.shelf.ReadAhead = asm, append(o.closers, asm.Close), readAhead
	}
	o.shelf.Opener = opener
}

// noASM stands in for the ASM instance when none is given.
type noASM struct{}

func (noASM) Open(_ context.Context, path string) (logfile.File, error) {
	return nil, &stop.Error{
		Subject: "log " + path, Problem: "it lies in ASM", Misconfigured: true,
		Remedy: "give --asm oracle://USER:PASSWORD@HOST:PORT/+ASM, for a user with SYSASM",
	}
}

// readAhead is shared among the threads.
const readAhead = 24 << 20

func (o *opening) readDictionary(ctx context.Context, selects func(table.Name) bool) (d *dictionary.Dictionary, snapshot database.Snapshot, err error) {
	err = o.link.Do(ctx, func(s *connect.Session, _ *database.Identity) error {
		d, snapshot, err = database.ReadDictionary(ctx, s, selects)
		return err
	})
	return d, snapshot, err
}

func (o *opening) reader(c *catalog.Catalog, from capture.Resume) *follow.Reader {
	r := &follow.Reader{
		Logs: redoreader.Logs{Shelf: o.shelf, Clock: &o.clock}, Catalog: c, From: from, Window: o.Window, Live: &o.clock, Log: o.Log, OnClose: o.close,
		OnStream: func(ctx context.Context) { o.stream = ctx }, Names: o.names, Sound: o.sound,
	}
	if o.method == LogMiner {
		r.Logs, r.Unlogged = logminer.Logs{Shelf: o.shelf, Zone: o.clock.Zone}, o.unlogged
	}
	return r
}
