package deferred

import (
	"bytes"
	"slices"

	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
)

// maxHeldBytes bounds the blocks that wait for their locators, and so the LOBs of one row that are decoded.
const maxHeldBytes = value.MaxLOBBytes

// write is the blocks of one operation on a LOB. Those of earlier operations are
// never used: a rollback may have taken them back.
type write struct {
	table *tableState
	lob   []byte
	// owner is the held change, if its row is known to have the LOB.
	owner *change
	// blocks is by page number for a BasicFile, and else by address. It is nil
	// once it cannot give the value.
	blocks map[int64]block
	size   int
}

type block struct {
	kind    redo.StepKind
	address uint32
	data    []byte
}

func (a *assembler) begin(t *tableState, lob []byte) *write {
	w := &write{table: t, lob: lob, blocks: map[int64]block{}}
	a.end(lob)
	if ch := a.held; ch != nil && ch.table == t {
		if i := slices.IndexFunc(ch.cells, func(c cell) bool { return bytes.Equal(c.lob, lob) }); i >= 0 {
			w.owner, ch.cells[i] = ch, cell{state: owed, lob: lob}
		}
	}
	if len(a.writes) == redo.MaxWrites {
		a.gap(a.writes[0].table, reasonNoRow)
		a.writes = a.writes[1:]
	}
	a.writes = append(a.writes, w)
	return w
}

func (a *assembler) find(lob []byte) int {
	return slices.IndexFunc(a.writes, func(w *write) bool { return bytes.Equal(w.lob, lob) })
}

// end returns the write to a LOB, or nil, and forgets it.
func (a *assembler) end(lob []byte) (w *write) {
	if i := a.find(lob); i >= 0 {
		w = a.writes[i]
		a.writes = slices.Delete(a.writes, i, i+1)
	}
	return w
}

func (a *assembler) addBlock(t *tableState, s *redo.Step) {
	i := a.find(s.LOB)
	if i < 0 { // It came after its locator.
		a.begin(t, s.LOB).blocks = nil
		return
	}
	w, key := a.writes[i], int64(s.Address)
	if s.Kind == redo.Paged {
		key = s.Number
	}
	if w.blocks == nil {
		return
	}
	w.blocks[key], w.size = block{s.Kind, s.Address, s.Data}, w.size+len(s.Data)
	held := 0
	for _, w := range a.writes {
		held += w.size
	}
	if held > maxHeldBytes {
		a.spoil()
	}
}

// spoil gives up on all blocks at hand.
func (a *assembler) spoil() {
	for _, w := range a.writes {
		w.blocks, w.size = nil, 0
	}
	for i := 0; a.held != nil && i < len(a.held.cells); i++ {
		if c := &a.held.cells[i]; c.paged {
			*c = cell{state: owed, lob: c.lob}
		}
	}
}

// join returns the content of a LOB, if the write has all of it.
func (w *write) join(l value.LOBLocator) (data []byte, whole bool) {
	switch {
	case len(w.blocks) == 0:
	case l.Storage == value.Pages:
		return w.joinPages(l)
	case l.Storage == value.Extents:
		return w.joinExtents(l)
	}
	return nil, false
}

// pageBytes lists what a page holds in blocks of 32, 16 and 8 KiB.
var pageBytes = [...]int{32528, 16264, 8132}

func (w *write) joinPages(l value.LOBLocator) (data []byte, whole bool) {
	size := slices.IndexFunc(pageBytes[:], func(n int) bool { return n <= len(w.blocks[0].data) })
	pages := l.FullPages + min(l.Bytes, 1)
	if size < 0 || l.Bytes >= int64(pageBytes[size]) || pages != int64(len(w.blocks)) || len(l.Blocks) == 0 {
		return nil, false
	}
	data = make([]byte, 0, w.size)
	for number := range pages {
		page, used := w.blocks[number], pageBytes[size]
		if number == l.FullPages {
			used = int(l.Bytes)
		}
		if page.kind != redo.Paged || len(page.data) < used || number < int64(len(l.Blocks)) && l.Blocks[number].First != page.address {
			return nil, false
		}
		data = append(data, page.data[:used]...)
	}
	return data, true
}

func (w *write) joinExtents(l value.LOBLocator) (data []byte, whole bool) {
	data = make([]byte, 0, w.size)
	for _, extent := range l.Blocks {
		for i := range int64(extent.Blocks) {
			b := w.blocks[int64(extent.First)+i]
			if b.kind != redo.Loaded || len(data)+len(b.data) > w.size {
				return nil, false
			}
			data = append(data, b.data...)
		}
	}
	return data, int64(len(data)) == l.Bytes
}
