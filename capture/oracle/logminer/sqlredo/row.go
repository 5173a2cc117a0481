package sqlredo

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
	"redoline/pkg/table"
	"redoline/schemas"
)

var (
	null    = []byte{}
	locator = []byte(value.Locator)
	// allOwn is a guard column that says that no NULL stands for a default.
	allOwn = bytes.Repeat([]byte{0xff}, dictionary.MaxPosition/8)

	errForm  = errors.New("LogMiner did not write it as a value of the column's type")
	errClock = errors.New("its format leaves out the time of day")
)

// LOBValue is the whole content that a statement gives to a LOB or an extended
// string. An insert's is often empty, with the content in later rows.
type LOBValue struct {
	// Column is an index into the layout's columns.
	Column int
	// Data is UTF-8 for text.
	Data []byte
}

func columnGap(column []byte, problem string) error {
	return redo.Gap("column " + string(column) + " in LogMiner's text: " + problem)
}

// Row reads an insert, update or delete into row's Op and images, and into its
// address if the text has a physical ROWID. The layout must be that of the change's
// day, since the text may give columns by their stored position.
//
// A named column that the layout ignores is left out, but for guards. A LOB's place holds
// [value.Locator], which no decoder accepts, and its content is in p.LOBs.
func (p *Parser) Row(text []byte, layout *dictionary.Layout, row *redo.Row) error {
	if _, err := p.Parse(text); err != nil {
		return err
	}
	return p.bind(layout, row)
}

func (p *Parser) bind(layout *dictionary.Layout, row *redo.Row) error {
	s := &p.statement
	row.Op, row.Before, row.After = s.Op, row.Before[:0], row.After[:0]
	if dataObject, dba, slot, ok := value.ParseRowID(s.RowID); ok {
		row.DataObject, row.DBA, row.Slot = dataObject, dba, slot
	}
	oldByPosition, err := p.fill(&row.Before, s.Where, layout)
	if err != nil {
		return err
	}
	p.LOBs = p.LOBs[:0]
	newByPosition, err := p.fill(&row.After, s.Set, layout)
	switch {
	case err != nil:
		return err
	case s.Op == schemas.OpUpdate:
		carry(row, layout, oldByPosition || newByPosition)
	case s.Op == schemas.OpInsert && !newByPosition && len(s.Set) > 0:
		markOwn(&row.After, layout)
		return checkWhole(row.After, layout)
	case s.Op == schemas.OpDelete && !oldByPosition && (len(s.Where) > 0 || s.RowID == nil):
		// The undo of an insert has the ROWID alone.
		markOwn(&row.Before, layout)
		return checkWhole(row.Before, layout)
	}
	return nil
}

// carry copies the logged columns that an update did not change to its After.
func carry(row *redo.Row, layout *dictionary.Layout, byPosition bool) {
	for i, old := range row.Before {
		// An old NULL might be a default that the row does not store.
		inDoubt := len(old) == 0 && len(layout.Guards) > 0 && !byPosition &&
			slices.ContainsFunc(layout.Columns, func(c dictionary.Column) bool { return c.Position == i+1 && c.Guard != "" })
		if old != nil && row.After.At(i) == nil && !inDoubt {
			put(&row.After, i, old)
		}
	}
	if !byPosition {
		markOwn(&row.After, layout)
	}
}

// markOwn fills in the guard columns, which text that goes by name leaves out.
// Such text spells out a default, so its NULL is a NULL.
func markOwn(image *redo.Image, layout *dictionary.Layout) {
	for _, position := range layout.Guards {
		put(image, position-1, allOwn)
	}
}

// checkWhole keeps a column that the text leaves out from passing for NULL.
// LogMiner lists all but those that can be stored apart from the row.
func checkWhole(image redo.Image, layout *dictionary.Layout) error {
	for i := range layout.Columns {
		c := &layout.Columns[i]
		if image.At(c.Position-1) == nil && !takesLocator(layout.Decoders[i]) && !strings.HasPrefix(strings.ToUpper(c.Type), "LONG") {
			return columnGap([]byte(c.Name), "it is missing")
		}
	}
	return nil
}

func takesLocator(column *value.Column) bool {
	_, err := column.Append(nil, locator)
	return errors.Is(err, value.ErrUnsupported)
}

func put(image *redo.Image, i int, stored []byte) {
	for len(*image) <= i {
		*image = append(*image, nil)
	}
	(*image)[i] = stored
}

// fill puts terms into an image, and reports whether they went by position.
func (p *Parser) fill(image *redo.Image, terms []Term, layout *dictionary.Layout) (byPosition bool, err error) {
	for i := range terms {
		t := &terms[i]
		index, named := layout.Index(t.Column)
		position, raw := numbered(t.Column, "COL ")
		raw = raw && (t.Value.Form == Hex || t.Value.Form == Null || !named)
		var stored []byte
		switch {
		case raw && named && (index == dictionary.Ignored || layout.Columns[index].Position != position):
			err = errors.New("it may be a name or a position")
		case t.Value.Form == Unsupported && isDocument(layout, index, named, position):
			if byPosition, stored = byPosition || raw, locator; named {
				position = layout.Columns[index].Position
			}
		case raw:
			byPosition = true
			stored, err = p.storedAt(position, &t.Value)
		case named && index != dictionary.Ignored:
			position = layout.Columns[index].Position
			stored, err = p.stored(index, layout.Decoders[index], &t.Value)
		case named || isHidden(t.Column):
			continue
		default:
			err = errors.New("the table is not known to have it")
		}
		if err == nil && image.At(position-1) != nil {
			err = errors.New("it comes twice")
		}
		if err != nil {
			return false, columnGap(t.Column, err.Error())
		}
		put(image, position-1, stored)
	}
	return byPosition, nil
}

// isDocument reports whether a column, given by its name or else by its position,
// is XMLTYPE or JSON. Those are read from the database whatever the text shows.
func isDocument(layout *dictionary.Layout, index int, named bool, position int) bool {
	if !named {
		index = slices.IndexFunc(layout.Columns, func(c dictionary.Column) bool { return c.Position == position })
	}
	return index >= 0 && layout.Decoders[index].Class == value.Document
}

func isHidden(name []byte) bool {
	return string(name) == "ORA_ARCHIVE_STATE" || bytes.HasPrefix(name, []byte("SYS_")) && bytes.HasSuffix(name, []byte("$"))
}

// storedAt takes a value that LogMiner had no definition for, and so left as stored.
func (p *Parser) storedAt(position int, l *Literal) ([]byte, error) {
	switch {
	case position < 1 || position > dictionary.MaxPosition:
		return nil, errors.New("its position is out of range")
	case l.Form == Null:
		return null, nil
	case l.Form == EmptyLOB:
		return locator, nil
	}
	return p.unhex(l)
}

func (p *Parser) unhex(l *Literal) ([]byte, error) {
	start := len(p.arena)
	arena, ok := value.AppendHex(p.arena, l.Text)
	if !ok || l.Form != Hex || len(l.Text) == 0 {
		return nil, errForm
	}
	p.arena = arena
	return p.since(start), nil
}

func (p *Parser) stored(index int, column *value.Column, l *Literal) (stored []byte, err error) {
	start := len(p.arena)
	switch {
	case l.Form == Null:
		return null, nil
	case l.Form == Unsupported:
		return nil, errUnsupported
	case column.Class.IsLOB() || l.Form == EmptyLOB:
		return locator, p.addLOB(index, column, l)
	case len(l.Text) == 0 || !spells(l.Form, column.Class):
		return nil, errForm
	case column.Class.IsTime():
		p.arena, err = storeTime(p.arena, column, l)
	default:
		p.arena, err = column.Store(p.arena, l.Text)
	}
	return p.since(start), err
}

// spells reports whether LogMiner writes values of a class in a form.
func spells(form Form, class value.Class) bool {
	switch class {
	case value.Number, value.BinaryFloat, value.BinaryDouble, value.Boolean:
		return form == String || form == Bare
	case value.Text, value.NationalText:
		return form == String || form == Unicode
	case value.Raw:
		return form == Hex
	case value.Date:
		return form == Date || form == Timestamp
	case value.Timestamp:
		return form == Timestamp
	case value.ZonedTimestamp, value.LocalTimestamp:
		return form == ZonedTimestamp || form == Timestamp
	case value.YearToMonth:
		return form == YearToMonth
	case value.DayToSecond:
		return form == DayToSecond
	case value.RowID, value.UniversalRowID:
		return form == String || form == RowID
	}
	return false
}

func storeTime(dst []byte, column *value.Column, l *Literal) (_ []byte, err error) {
	var clock value.Clock
	if l.Format != nil {
		clock, err = value.ParseFormatted(l.Text, l.Format)
	} else {
		clock, err = value.ParseClock(l.Text)
	}
	switch {
	case err != nil:
		return dst, err
	case !clock.HasSeconds:
		return dst, errClock
	case column.Class == value.LocalTimestamp:
		clock.Zoned = true // If no offset is given, it is the session's, UTC.
	}
	return column.StoreClock(dst, clock)
}

func (p *Parser) addLOB(index int, column *value.Column, l *Literal) (err error) {
	data := l.Text
	switch {
	case l.Form == EmptyLOB && takesLocator(column):
	case column.Class != value.LOB || len(data) == 0:
		err = errForm
	case column.Type.Kind == table.Bytes:
		data, err = p.unhex(l)
	case !isText(l):
		err = errForm
	}
	p.LOBs = append(p.LOBs, LOBValue{index, data})
	return err
}
