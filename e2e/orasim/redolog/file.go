package redolog

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
)

const (
	resetlogsID  = 1_220_000_000
	resetlogsSCN = 1
	// unfinished ends the name of a log until it is whole.
	unfinished = ".partial"
)

func (t *thread) path() string {
	return filepath.Join(t.w.config.Dir, fmt.Sprintf("arch%d_%d_%d.dbf", t.number, t.sequence, resetlogsID))
}

// writeBlocks sets the checksums of whole blocks and writes them from block first on.
func (t *thread) writeBlocks(first int, blocks []byte) {
	w, blockSize := t.w, t.w.config.BlockSize
	if t.file == nil && w.err == nil {
		file, err := os.Create(t.path() + unfinished)
		t.file = file
		w.fail(err)
	}
	if w.err != nil {
		return
	}
	for at := 0; at < len(blocks); at += blockSize {
		checksumAt := 14
		if first == 0 && at == 0 {
			checksumAt = 16
		}
		setChecksum(blocks[at:at+blockSize], checksumAt)
	}
	_, err := t.file.WriteAt(blocks, int64(first)*int64(blockSize))
	w.fail(err)
}

// setChecksum makes the XOR of the block's 16-bit words zero.
func setChecksum(block []byte, at int) {
	clear(block[at : at+2])
	var sum uint64
	for i := 0; i < len(block); i += 8 {
		sum ^= binary.LittleEndian.Uint64(block[i:])
	}
	binary.LittleEndian.PutUint16(block[at:], uint16(sum^sum>>16^sum>>32^sum>>48))
}

// archive finishes the current log, so that the following one starts at next.
func (t *thread) archive(next SCN) {
	w, blockSize := t.w, t.w.config.BlockSize
	if len(t.pending) == 0 && t.written == 0 {
		// Even an idle instance writes now and then.
		t.pending = append(t.pending, pendingRecord{stamp: stamp{next - 1, 1}})
	}
	if len(t.pending) > 0 {
		t.flush()
	}
	headers := make([]byte, 2*blockSize)
	t.fileHeader(w.enc.span(headers))
	t.logHeader(w.enc.span(headers[blockSize:]), next)
	t.writeBlocks(0, headers)
	if t.file != nil {
		w.fail(t.file.Close())
	}
	if w.err == nil {
		w.fail(os.Rename(t.path()+unfinished, t.path()))
	}
	if w.err == nil {
		w.logs = append(w.logs, Log{t.path(), t.number, t.sequence, t.low, next, int64(2+t.written) * int64(blockSize)})
	}
	t.sequence++
	t.low, t.lowTime = next, w.clock
	t.file, t.written, t.largestLWN = nil, 0, 0
}

func (t *thread) typeByte() byte {
	if t.w.config.BlockSize == 4096 {
		return 0x82
	}
	return 0x22
}

func (t *thread) blockHeader(s span, number int) {
	s.u8(0, 1)
	s.u8(1, t.typeByte())
	s.u16(2, 0)
	s.u32(4, uint32(number))
	s.u32(8, t.sequence)
	s.u16(12, 0x8000)
}

// fileHeader writes block 0.
func (t *thread) fileHeader(s span) {
	s.u8(1, t.typeByte())
	s.u32(4, 0xffc00000)
	s.u8(15, 4)
	s.u32(20, uint32(t.w.config.BlockSize))
	s.u32(24, uint32(1+t.written))
	s.u32(28, 0x7a7b7c7d)
	s.u32(32, 4)
}

// logHeader writes block 1.
func (t *thread) logHeader(s span, next SCN) {
	config := t.w.config
	t.blockHeader(s, 1)
	s.u32(20, compatible[config.Version])
	s.u32(24, config.DatabaseID)
	copy(s.b[28:], "ORASIM")
	s.u32(36, 1000+t.sequence) // control file sequence
	s.u32(40, uint32(config.LogSize/int64(config.BlockSize)))
	s.u32(44, uint32(config.BlockSize))
	s.u16(48, uint16(1+t.sequence%3)) // log group
	s.u16(50, 2)                      // file type
	s.u32(52, config.DatabaseID+1)    // activation id
	copy(s.b[92:], fmt.Sprintf("T %04d, S %010d, SCN 0x%016x-0x%016x", t.number, t.sequence, t.low, next))
	s.u32(156, uint32(2+t.written))
	s.u32(160, resetlogsID)
	s.wideSCN(164, resetlogsSCN)
	s.u32(172, 2) // header writes
	s.u16(176, uint16(t.number))
	s.wideSCN(180, t.low)
	s.time(188, t.lowTime)
	s.wideSCN(192, next)
	s.time(200, t.w.clock)
	s.u8(206, 8)
	s.u8(207, 18)
	s.wideSCN(208, resetlogsSCN) // thread enabled
	s.time(216, epoch)
	s.wideSCN(220, t.low) // "thread closed", which an open thread has too
	s.time(228, t.lowTime)
	s.u32(236, 0x10800011)
	s.u32(268, uint32(t.largestLWN))
	s.noSCN(272)
	copy(s.b[448:480], t.w.enc.noise) // a key is present without any encryption
}
