package redo

import (
	"errors"
	"fmt"
	"slices"
)

// opcode is a vector's layer in the high byte and its code in the low one.
type opcode uint16

const (
	opUndo         opcode = 5<<8 | 1
	opBegin        opcode = 5<<8 | 2
	opEnd          opcode = 5<<8 | 4
	opUndone       opcode = 5<<8 | 6
	opUndoneFirst  opcode = 5<<8 | 11
	opLOBMarker    opcode = 11<<8 | 17
	opWholeBlock   opcode = 19<<8 | 1
	opDDL          opcode = 24<<8 | 1
	opLOBNotLogged opcode = 26<<8 | 4
	opLOBBlock     opcode = 26<<8 | 6

	layerIndex      = 10
	layerRow        = 11
	layerDirect     = 19
	layerBasicFile  = 21
	layerSecureFile = 26
)

func (op opcode) layer() uint8   { return uint8(op >> 8) }
func (op opcode) code() uint8    { return uint8(op) }
func (op opcode) String() string { return fmt.Sprintf("%d.%d", op.layer(), op.code()) }

const vectorHeaderBytes = 32

// vector is one change to one block. Its fields are cut only on request, as
// most vectors are passed over.
type vector struct {
	op      opcode
	order   byteOrder
	header  []byte
	lengths []byte // A u16 for each field.
	data    []byte // The fields, each padded to 4 bytes.
}

var errVectorOverrun = errors.New("a change vector runs past the end of its record")

func pad4(n int) int { return (n + 3) &^ 3 }

// appendVectors cuts a record into its vectors.
func appendVectors(dst []vector, r *Record) ([]vector, error) {
	o := r.order
	for b := r.vectors; len(b) > 0; {
		if len(b) < vectorHeaderBytes+2 {
			return dst, errVectorOverrun
		}
		listBytes := int(o.u16(b, vectorHeaderBytes))
		start := vectorHeaderBytes + pad4(listBytes)
		if listBytes < 2 || listBytes%2 != 0 || start > len(b) {
			return dst, errVectorOverrun
		}
		lengths, end := b[vectorHeaderBytes+2:vectorHeaderBytes+listBytes], start
		for i := 0; i < len(lengths); i += 2 {
			end += pad4(int(o.u16(lengths, i)))
		}
		if end > len(b) {
			return dst, errVectorOverrun
		}
		dst = append(dst, vector{opcode(b[0])<<8 | opcode(b[1]), o, b[:vectorHeaderBytes], lengths, b[start:end]})
		b = b[end:]
	}
	return dst, nil
}

func (v *vector) container() uint16 { return v.order.u16(v.header, 24) }

func (v *vector) block() uint32 { return v.order.u32(v.header, 8) }

// encrypted reports whether the fields are ciphertext.
func (v *vector) encrypted() bool { return v.header[21]&0x80 != 0 }

// undoSegment works out the undo segment from the class of an undo block or header.
func (v *vector) undoSegment() uint16 { return (v.order.u16(v.header, 2) - 15) / 2 }

// dataObject names the segment whose block is changed. Its high half shares a
// u32 with the file number.
func (v *vector) dataObject() uint32 {
	return v.order.u32(v.header, 4)&0xffff0000 | uint32(v.order.u16(v.header, 22))
}

// field returns field n, or nil if there are fewer.
func (v *vector) field(n int) []byte {
	if 2*n > len(v.lengths) {
		return nil
	}
	at := 0
	for i := range n - 1 {
		at += pad4(int(v.order.u16(v.lengths, 2*i)))
	}
	return v.data[at : at+int(v.order.u16(v.lengths, 2*n-2))]
}

// appendFields appends every field. None is nil.
func (v *vector) appendFields(dst fields) fields {
	for i, at := 0, 0; i < len(v.lengths); i += 2 {
		size := int(v.order.u16(v.lengths, i))
		dst = append(dst, v.data[at:at+size:at+size])
		at += pad4(size)
	}
	return dst
}

func (v *vector) tooShort() error { return fmt.Errorf("a %s vector is too short", v.op) }

// fields is a run of fields that is used up from the front.
type fields [][]byte

// next takes one field, or returns nil at the end.
func (f *fields) next() []byte {
	if len(*f) == 0 {
		return nil
	}
	field := (*f)[0]
	*f = (*f)[1:]
	return field
}

// value takes the field of one column. A NULL has an empty field, or at the
// end of a list none at all. It returns nil if a value is missing.
func (f *fields) value(isNull bool) []byte {
	if isNull && (len(*f) == 0 || len((*f)[0]) > 0) {
		return null
	}
	return f.next()
}

func (f *fields) skipEmpty() {
	for len(*f) > 0 && len((*f)[0]) == 0 {
		f.next()
	}
}

// from returns the fields from number n on.
func (f fields) from(n int) fields { return f[min(n-1, len(f)):] }

// clone copies the fields out of the buffer that the next LWN will overwrite.
func (f fields) clone() fields {
	data := slices.Concat(f...)
	copied := make(fields, len(f))
	for i, field := range f {
		copied[i] = null
		if len(field) > 0 {
			copied[i], data = data[:len(field):len(field)], data[len(field):]
		}
	}
	return copied
}
