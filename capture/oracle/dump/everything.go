package dump

import (
	"fmt"
	"strings"

	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/capture/sorter"
	"redoline/pkg/display"
	"redoline/pkg/table"
	"redoline/schemas"
)

// everything is the catalog that takes every object for a selected table. Its
// entries hold the fields to print.
type everything struct {
	redo.NoTables
	style   display.Style
	byName  map[uint64]*object
	objects []*object
}

type objectName struct {
	container uint16
	id        uint32
	// segment is set if id is a data object id.
	segment bool
}

// key hashes faster than a struct with padding does.
func (n objectName) key() uint64 {
	key := uint64(n.container)<<32 | uint64(n.id)
	if n.segment {
		return ^key
	}
	return key
}

type object struct {
	objectName
	number int
	style  display.Style
	// minute is that of the last gap outside a transaction.
	minute int64
	// index is set once it has had a row of an index-organized table.
	index bool
}

func newEverything(style display.Style) *everything {
	return &everything{style: style, byName: map[uint64]*object{}}
}

func (e *everything) find(name objectName) *object {
	o := e.byName[name.key()]
	if o == nil {
		o = &object{objectName: name, number: len(e.objects), style: e.style}
		e.byName[name.key()], e.objects = o, append(e.objects, o)
	}
	return o
}

func (e *everything) Table(container uint16, id uint32) (redo.Table, error) {
	return e.find(objectName{container, id, false}), nil
}

func (e *everything) ByID(number int) redo.Table { return e.objects[number] }

func (e *everything) IndexOrganized(container uint16, index uint32) (redo.Table, error) {
	return e.Table(container, index)
}

func (e *everything) Unlogged(w redo.SegmentWrite) ([]redo.Table, error) {
	o, minute := e.find(objectName{w.Container, w.DataObject, true}), w.Time.Unix()/60
	if o.minute == minute {
		return nil, nil
	}
	o.minute = minute
	return []redo.Table{o}, nil
}

func (e *everything) Commit(ddl *redo.DDL, _ sorter.Commit, rows *sorter.Transaction, _ *sorter.Sorter) error {
	for _, s := range ddl.Statements {
		fields := e.style.Number(display.Word(e.style, nil, "op", "ddl"), "object", int64(s.Object))
		fields = e.style.Text(fields, "text", strings.ToValidUTF8(string(s.Text), "\uFFFD"))
		if err := rows.Add(sorter.Entry{Op: schemas.OpAlter, Data: fields}, nil); err != nil {
			return err
		}
	}
	return nil
}

func (o *object) ID() int { return o.number }

func (o *object) Deferred() bool { return false }

func (o *object) InIndex() bool { return o.index }

func (o *object) Name() table.Name {
	kind := "object"
	if o.segment {
		kind = "data_object"
	}
	return table.Name{Schema: fmt.Sprint("container_", o.container), Table: fmt.Sprint(kind, "_", o.id)}
}

func (o *object) AppendRow(dst []byte, row *redo.Row) ([]byte, error) {
	if o.index = row.KeyColumns > 0; row.KeyOnly {
		return dst, redo.Gap("an insert or a delete in an index-organized table shows only its key")
	}
	var rowID [18]byte
	dst = o.style.Number(display.Word(o.style, dst, "op", row.Op.String()), "object", int64(row.Object))
	dst = display.Word(o.style, dst, "rowid", value.AppendRowID(rowID[:0], row.DataObject, row.DBA, row.Slot))
	dst = o.style.Stored(dst, "before", row.Before, row.Op != schemas.OpInsert)
	return o.style.Stored(dst, "after", row.After, row.Op != schemas.OpDelete), nil
}
