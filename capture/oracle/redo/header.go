// Package redo decodes Oracle's binary redo logs, 12.2 to 23ai, into the row
// changes of transactions.
//
// It distrusts its input and opens nothing itself. Damage to a log is an
// error. A change to a selected table that it does not understand is a gap.
// Nothing is skipped in silence.
//
// Padding and fields that do not apply hold leftover memory in real logs, so
// only named fields are ever tested. Offsets in comments are decimal, and the
// fields of a vector are counted from 1.
package redo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
)

// SCN is Oracle's system change number.
type SCN = uint64

// byteOrder is that of the host that wrote a log. It is a concrete type so
// that its methods are inlined.
type byteOrder struct{ big bool }

func (o byteOrder) u16(b []byte, at int) uint16 {
	if o.big {
		return binary.BigEndian.Uint16(b[at:])
	}
	return binary.LittleEndian.Uint16(b[at:])
}

func (o byteOrder) u32(b []byte, at int) uint32 {
	if o.big {
		return binary.BigEndian.Uint32(b[at:])
	}
	return binary.LittleEndian.Uint32(b[at:])
}

// scn reads the 8-byte form: u32 base, u16 a, u16 b. The top bit of a tells
// whether b takes part.
func (o byteOrder) scn(b []byte, at int) SCN {
	base, first, second := SCN(o.u32(b, at)), SCN(o.u16(b, at+4)), SCN(o.u16(b, at+6))
	if first&0x8000 == 0 {
		return first<<32 | base
	}
	return first&0x7fff<<48 | second<<32 | base
}

const (
	// FirstBlock is where records start, after the file and log headers.
	FirstBlock = 2

	blockHeaderBytes = 16
	minBlockBytes    = 512
	oldestVersion    = 0x0c200000
	newestRelease    = 23
)

// noSCN is how an SCN that is not set begins, in either byte order.
var noSCN = bytes.Repeat([]byte{0xff}, 6)

// What ReadHeader says of a file that holds no log.
var (
	ErrNotOracle = errors.New("it does not start with an Oracle file header")
	ErrNotRedo   = errors.New("it is an Oracle file, but holds no redo")
)

// Header is what the first two blocks say of a log.
type Header struct {
	BlockSize    int
	DatabaseID   uint32
	DatabaseName string
	// ResetlogsID names the incarnation, which branched off that of
	// PreviousResetlogsID at ResetlogsSCN.
	ResetlogsID, PreviousResetlogsID uint32
	ResetlogsSCN                     SCN
	Thread                           uint16
	Sequence                         uint32
	// The log holds the SCNs from LowSCN up to, but not including, NextSCN.
	LowSCN, NextSCN SCN
	// LowTime is on the wall clock of the host that wrote the log.
	LowTime time.Time
	// ThreadEnabledSCN is the SCN before which the thread has no redo.
	ThreadEnabledSCN SCN
	// EndsThread is set if the instance closed or disabled the thread here.
	EndsThread bool
	// Blocks counts the blocks in use, the two headers included.
	Blocks uint32

	order byteOrder
}

// Online reports whether the log is still being written. Its NextSCN and Blocks
// mean nothing until it is finished.
func (h Header) Online() bool { return h.Blocks == math.MaxUint32 }

// OpensThread reports whether the thread has no earlier log.
func (h Header) OpensThread() bool { return h.Sequence == 1 || h.ThreadEnabledSCN >= h.LowSCN }

// Size returns the least number of bytes in a whole copy of the log.
func (h Header) Size() int64 { return int64(h.Blocks) * int64(h.BlockSize) }

// ReadHeader reads and checks the start of a log.
func ReadHeader(file io.ReaderAt) (Header, error) {
	b := make([]byte, 2*4096)
	n, err := file.ReadAt(b, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return Header{}, err
	}
	h, err := parseFileHeader(b[:n])
	if err != nil {
		return Header{}, err
	}
	if n < 2*h.BlockSize {
		return Header{}, fmt.Errorf("it is cut short, at %d bytes", n)
	}
	if !checksumOK(b[:h.BlockSize]) {
		return Header{}, errors.New("block 0 has a bad checksum")
	}
	return h, h.parseLogHeader(b[h.BlockSize : 2*h.BlockSize])
}

func parseFileHeader(b []byte) (h Header, err error) {
	if len(b) < 32 {
		return h, ErrNotOracle
	}
	h.order.big = b[28] == 0x7a
	if h.order.u32(b, 28) != 0x7a7b7c7d {
		return h, ErrNotOracle
	}
	h.BlockSize = int(h.order.u32(b, 20))
	// Readers disagree on the type byte of 1,024-byte blocks, so take both.
	switch kind := b[1]; {
	case h.BlockSize == 512 && kind == 0x22,
		h.BlockSize == 1024 && (kind == 0x22 || kind == 0x42),
		h.BlockSize == 4096 && kind == 0x82:
		return h, nil
	case len(b) >= minBlockBytes && !checksumOK(b[:minBlockBytes]) && (kind == 0x22 || h.BlockSize == 512):
		return h, errors.New("block 0 has a bad checksum")
	}
	return h, ErrNotRedo
}

func (h *Header) parseLogHeader(b []byte) error {
	o := h.order
	h.Sequence = o.u32(b, 8)
	if err := h.checkBlock(b, 1); err != nil {
		return err
	}
	version := o.u32(b, 20)
	h.DatabaseID = o.u32(b, 24)
	h.DatabaseName = string(bytes.TrimRight(b[28:36], "\x00"))
	h.Blocks = o.u32(b, 156)
	h.ResetlogsID, h.ResetlogsSCN, h.PreviousResetlogsID = o.u32(b, 160), o.scn(b, 164), o.u32(b, 292)
	h.LowTime = wallClock(o.u32(b, 188))
	h.Thread = o.u16(b, 176)
	h.LowSCN, h.NextSCN = o.scn(b, 180), o.scn(b, 192)
	// A thread that closes can count its log's blocks, and go on in it when it opens.
	if bytes.Equal(b[192:198], noSCN) {
		h.Blocks = math.MaxUint32
	}
	h.EndsThread = b[204] != 0 || b[205] != 0
	h.ThreadEnabledSCN = o.scn(b, 208)
	switch {
	case version == 0: // An online log that was never used.
		return ErrNotRedo
	case version < oldestVersion || version>>24 > newestRelease:
		return fmt.Errorf("its format is version %#08x, and Redoline reads COMPATIBLE 12.2 to 23", version)
	case h.Blocks < FirstBlock || h.LowSCN == 0 || h.NextSCN < h.LowSCN && !h.Online():
		return errors.New("its header gives an impossible size or SCN range")
	}
	return nil
}

func (h *Header) checkBlock(b []byte, number uint32) error {
	switch o := h.order; {
	case !checksumOK(b):
		return fmt.Errorf("block %d has a bad checksum", number)
	case b[0] != 1 || o.u32(b, 4) != number || o.u32(b, 8) != h.Sequence:
		return fmt.Errorf("block %d of sequence %d is labelled block %d of sequence %d", number, h.Sequence, o.u32(b, 4), o.u32(b, 8))
	}
	return nil
}

// checksumOK reports whether the XOR of a block's 16-bit words is zero, which
// does not depend on byte order.
func checksumOK(b []byte) bool {
	var x, y uint64
	for le := binary.LittleEndian; len(b) >= 64; b = b[64:] {
		x ^= le.Uint64(b) ^ le.Uint64(b[8:]) ^ le.Uint64(b[16:]) ^ le.Uint64(b[24:])
		y ^= le.Uint64(b[32:]) ^ le.Uint64(b[40:]) ^ le.Uint64(b[48:]) ^ le.Uint64(b[56:])
	}
	x ^= y
	x ^= x >> 32
	return uint16(x^x>>16) == 0
}
