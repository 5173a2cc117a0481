package sorter

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"redoline/pkg/stop"
)

// slotBytes is the unit in which the file's space is handed out and reused.
const slotBytes = 16 << 10

// spill is one file that all transactions share, so that their number is not
// bound by file descriptors. It has no name, and its key exists only in this
// process: no row outlives a crash on the disk.
type spill struct {
	dir    string
	file   *os.File
	cipher cipher.AEAD
	// writes and sealed belong to the goroutine that feeds the sorter.
	writes uint64
	sealed []byte

	mu     sync.Mutex
	slots  uint32
	unused []uint32
}

// extent is where a chunk lies in the file.
type extent struct {
	slots []uint32
	size  int
	write uint64
}

func newSpill(dir string) (*spill, error) {
	s := &spill{dir: dir}
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	block, err := aes.NewCipher(key)
	if err == nil {
		s.cipher, err = cipher.NewGCM(block)
	}
	if err == nil {
		s.file, err = os.CreateTemp(dir, "redoline-spill-")
	}
	if err == nil {
		err = os.Remove(s.file.Name())
	}
	return s, s.explain(err)
}

func (s *spill) explain(err error) error {
	if err == nil {
		return nil
	}
	return &stop.Error{
		Subject: "spill folder " + s.dir,
		Problem: fmt.Sprintf("cannot hold open transactions: %v", err),
		Remedy:  "make room there, or give --spill-dir a writable folder with room for the largest transaction, and start again",
	}
}

func (e extent) nonce() []byte { return binary.LittleEndian.AppendUint64(make([]byte, 4, 12), e.write) }

func (s *spill) write(data []byte) (extent, error) {
	s.writes++
	e := extent{size: len(data) + s.cipher.Overhead(), write: s.writes}
	e.slots = s.allocate((e.size + slotBytes - 1) / slotBytes)
	s.sealed = s.cipher.Seal(s.sealed[:0], e.nonce(), data, nil)
	return e, s.explain(e.transfer(s.sealed, s.file.WriteAt))
}

// read returns the chunk at e, in buffer if that is large enough.
func (s *spill) read(buffer []byte, e extent) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], e.size)[:e.size]
	if err := e.transfer(buffer, s.file.ReadAt); err != nil {
		return nil, s.explain(err)
	}
	data, err := s.cipher.Open(buffer[:0], e.nonce(), buffer, nil)
	if err != nil {
		return nil, s.explain(errors.New("the disk gave back other bytes than were written"))
	}
	return data, nil
}

func (e extent) transfer(data []byte, at func([]byte, int64) (int, error)) error {
	for i, slot := range e.slots {
		part := data[i*slotBytes : min((i+1)*slotBytes, len(data))]
		if _, err := at(part, int64(slot)*slotBytes); err != nil {
			return err
		}
	}
	return nil
}

func (s *spill) allocate(n int) []uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := max(len(s.unused)-n, 0)
	slots := append(make([]uint32, 0, n), s.unused[kept:]...)
	s.unused = s.unused[:kept]
	for ; len(slots) < n; s.slots++ {
		slots = append(slots, s.slots)
	}
	return slots
}

func (s *spill) free(e extent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unused = append(s.unused, e.slots...)
	// If the file cannot shrink, its slots are still there to be used again.
	if len(s.unused) == int(s.slots) && s.file.Truncate(0) == nil {
		s.slots, s.unused = 0, nil
	}
}

func (s *spill) size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return (int64(s.slots) - int64(len(s.unused))) * slotBytes
}
