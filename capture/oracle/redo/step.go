package redo

import (
	"encoding/binary"
	"errors"

	"redoline/capture/sorter"
	"redoline/schemas"
)

// StepKind is what a [Step] tells. It stands in the place of an entry's
// operation, and is never one.
type StepKind schemas.Op

// The kinds of step. Their numbers are in parked transactions.
const (
	// Changed is a change to Row. LOB lists the ids of the writes that it ends.
	Changed StepKind = iota + 1

	// Begun starts a write to the LOB with the id LOB.
	Begun
	// Paged is page Number of a BasicFile, and Loaded a block of a SecureFile.
	// Both have Data for the block at Address.
	Paged
	Loaded
	// Spoilt says that LOB data changed in a way that is not decoded.
	Spoilt
	// Noted says only that some LOB of the table changed.
	Noted

	// Selected picks, for LogMiner's next steps, column Number of the layout in
	// Row. With no operation in Row it picks nothing.
	Selected
	// WrittenText and WrittenBytes put Data at the offset Number, counted from 1.
	WrittenText
	WrittenBytes
	// Trimmed keeps the first Number units.
	Trimmed
	// Doubted says that some of the table's earlier updates were rolled back.
	Doubted
)

// Step is a part of what a transaction does to a deferred table. It waits in the
// sorter, as stored, until [Catalog.Complete] makes changes of the steps.
type Step struct {
	Kind      StepKind
	Row       Row
	LOB, Data []byte
	Address   uint32
	Number    int64
}

// IsStep reports whether an entry holds a [Step].
func IsStep(e sorter.Entry) bool { return StepKind(e.Op) <= Doubted }

// A byte string is its length plus 1, or 0 for nil, and then its bytes.
func appendString(dst, b []byte) []byte {
	if b == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(b))+1), b...)
}

func (s *Step) append(dst []byte) []byte {
	r := &s.Row
	var flags uint64
	for i, set := range [...]bool{r.Mined, r.KeyOnly} {
		if set {
			flags |= 1 << i
		}
	}
	for _, n := range [...]uint64{
		uint64(s.Address), uint64(s.Number), uint64(r.Op), flags, uint64(r.Object), uint64(r.DataObject), uint64(r.DBA), uint64(r.Slot), r.SCN, uint64(r.KeyColumns),
	} {
		dst = binary.AppendUvarint(dst, n)
	}
	for _, image := range [...]Image{r.Before, r.After} {
		dst = binary.AppendUvarint(dst, uint64(len(image)))
		for _, v := range image {
			dst = appendString(dst, v)
		}
	}
	return appendString(appendString(dst, s.LOB), s.Data)
}

var errStep = errors.New("a stored step of a transaction is damaged")

// ParseStep reads a step, which shares the entry's memory.
func ParseStep(e sorter.Entry) (s Step, err error) {
	c := stepCursor{rest: e.Data}
	r := &s.Row
	s.Kind, s.Address, s.Number, r.Op = StepKind(e.Op), uint32(c.number()), int64(c.number()), schemas.Op(c.number())
	flags := c.number()
	r.Mined, r.KeyOnly = flags&1 != 0, flags&2 != 0
	r.Object, r.DataObject, r.DBA, r.Slot, r.SCN, r.KeyColumns = uint32(c.number()), uint32(c.number()), uint32(c.number()), uint16(c.number()), c.number(), int(c.number())
	r.Before, r.After, s.LOB, s.Data = c.image(), c.image(), c.bytes(), c.bytes()
	if c.bad || len(c.rest) > 0 {
		return Step{}, errStep
	}
	return s, nil
}

type stepCursor struct {
	rest []byte
	bad  bool
}

func (c *stepCursor) number() uint64 {
	n, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.bad = true
		return 0
	}
	c.rest = c.rest[size:]
	return n
}

func (c *stepCursor) bytes() (b []byte) {
	switch n := c.number(); {
	case n > uint64(len(c.rest))+1:
		c.bad = true
	case n > 0:
		b, c.rest = c.rest[:n-1:n-1], c.rest[n-1:]
	}
	return b
}

func (c *stepCursor) image() Image {
	count := c.number()
	if count > maxColumns {
		c.bad = true
		return nil
	}
	m := make(Image, count)
	for i := range m {
		m[i] = c.bytes()
	}
	return m
}

// addStep stacks a step under a tag.
func (d *Decoder) addStep(t *transaction, table Table, s *Step, tag []byte) error {
	s.Row.SCN, t.deferred = d.record.SCN, true
	d.data = s.append(d.data[:0])
	return t.rows.Add(sorter.Entry{Table: table.ID(), Op: schemas.Op(s.Kind), Data: d.data}, tag)
}
