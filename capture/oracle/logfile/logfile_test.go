package logfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/redo"
	"redoline/pkg/stop"
)

// writeLog makes a log with sound headers and noise after them.
func writeLog(t *testing.T, s *server, order binary.ByteOrder, size int64) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b[2*s.blockSize:])
	one := b[s.blockSize : 2*s.blockSize]
	one[0] = 1
	for at, v := range map[int]uint32{4: 1, 8: 7, 20: 19 << 24, 156: uint32(size / s.blockSize), 180: 100, 192: 200} {
		order.PutUint32(one[at:], v)
	}
	for i, v := range bytes.Clone(one) {
		one[14+i%2] ^= v
	}
	copy(b, blockZero(attributes{blocks: size/s.blockSize - 1, blockSize: s.blockSize}, one))
	check(t, os.WriteFile(filepath.Join(s.folder, "7.log"), b, 0o600))
	return b
}

// eachWay runs a test for each opener, with the folder as that opener names it.
func eachWay(t *testing.T, test func(t *testing.T, s *server, opener Opener, folder string)) {
	for way, folder := range map[string]string{"local": "/u01/arch/", "bfile": "/u01/arch/", "asm": "+DATA/ORCL/"} {
		t.Run(way, func(t *testing.T) {
			s := newServer(t, 512, directory{"UNGRANTED", "/u01/arch"}, directory{"ARCH", "/u01/arch/"})
			bfile, asm := NewBFile(s.source), NewASM(s.source, 0)
			defer bfile.Close()
			defer asm.Close()
			opener := Split{ASM: asm, Other: bfile}
			if way == "local" {
				opener.Other = Local{From: "/u01/arch", To: s.folder}
			}
			test(t, s, opener, folder)
		})
	}
}

// checkReads compares ranges of every size and alignment with the content.
func checkReads(t *testing.T, f File, content []byte) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	ranges := [][2]int{{0, len(content)}, {0, 1}, {511, 2}, {512, 512}, {len(content) - 1, 2}, {len(content), 1}, {len(content) + 999, 1}}
	for range 40 {
		ranges = append(ranges, [2]int{random.IntN(len(content)), 1 + random.IntN(1<<random.IntN(22))})
	}
	for _, r := range ranges {
		got, want := make([]byte, r[1]), content[min(r[0], len(content)):min(r[0]+r[1], len(content))]
		n, err := f.ReadAt(got, int64(r[0]))
		if !bytes.Equal(got[:n], want) || errors.Is(err, io.EOF) != (n < len(got)) {
			t.Fatalf("%d bytes at %d: got %d, %v", r[1], r[0], n, err)
		}
	}
}

func TestReadsEqualTheFile(t *testing.T) {
	eachWay(t, func(t *testing.T, s *server, opener Opener, folder string) {
		content := writeLog(t, s, binary.LittleEndian, 5<<20)
		f, err := opener.Open(t.Context(), folder+"7.log")
		check(t, err)
		checkReads(t, f, content)
		ahead := ReadAhead(f, int64(len(content)), 256<<10)
		checkReads(t, ahead, content)
		check(t, ahead.Close())
		if _, err := f.ReadAt(make([]byte, 1), 0); !errors.Is(err, fs.ErrClosed) || s.handles.Load() != 0 {
			t.Errorf("after Close: %v, with %d handles open", err, s.handles.Load())
		}
	})
}

func TestReadsAreFresh(t *testing.T) {
	eachWay(t, func(t *testing.T, s *server, opener Opener, folder string) {
		content := writeLog(t, s, binary.LittleEndian, 8192)
		f, err := opener.Open(t.Context(), folder+"7.log")
		check(t, err)
		defer f.Close()
		if local, ok := f.(*localFile); ok {
			local.shared = true
		}
		for range 3 {
			checkReads(t, f, content)
			content[600]++
			content[5000]++
			check(t, os.WriteFile(filepath.Join(s.folder, "7.log"), content, 0o600))
		}
	})
}

func TestMissingFileAndCancel(t *testing.T) {
	eachWay(t, func(t *testing.T, s *server, opener Opener, folder string) {
		for range 3 {
			if _, err := opener.Open(t.Context(), folder+"7.log"); !errors.Is(err, fs.ErrNotExist) || stop.Is(err) {
				t.Errorf("got %v", err)
			}
		}
		writeLog(t, s, binary.LittleEndian, 8192)
		ctx, cancel := context.WithCancel(t.Context())
		f, err := opener.Open(ctx, folder+"7.log")
		cancel()
		check(t, err)
		defer f.Close()
		if _, err := f.ReadAt(make([]byte, 1), 600); !errors.Is(err, context.Canceled) || s.logons.Load() > 1 {
			t.Errorf("got %v, after %d logons", err, s.logons.Load())
		}
	})
}

func TestOpeningAgainAfterADrop(t *testing.T) {
	eachWay(t, func(t *testing.T, s *server, opener Opener, folder string) {
		content := writeLog(t, s, binary.LittleEndian, 5<<20)
		for range 2 {
			f, err := opener.Open(t.Context(), folder+"7.log")
			check(t, err)
			got := make([]byte, len(content))
			if _, err = f.ReadAt(got, 0); !bytes.Equal(got, content) {
				t.Fatalf("the content differs: %v", err)
			}
			s.Drop()
			if _, err := f.ReadAt(got, 0); s.logons.Load() > 0 && !connect.Retryable(err) {
				t.Errorf("got %v", err)
			}
			check(t, f.Close())
		}
	})
}

func TestASMHeaderAndRoundTrips(t *testing.T) {
	for blockSize, order := range map[int64]binary.ByteOrder{512: binary.BigEndian, 1024: binary.LittleEndian, 4096: binary.LittleEndian} {
		s := newServer(t, blockSize)
		content := writeLog(t, s, order, 4<<20)
		asm := NewASM(s.source, 3)
		defer asm.Close()
		f, err := asm.Open(t.Context(), "+DATA/7.log")
		check(t, err)
		defer f.Close()
		if h, err := redo.ReadHeader(f); err != nil || h.Sequence != 7 || h.Size() != int64(len(content)) {
			t.Errorf("blocks of %d: got %+v, %v", blockSize, h, err)
		}
		s.readCalls.Store(0)
		_, err = f.ReadAt(make([]byte, len(content)), 0)
		if err != nil || s.readCalls.Load() != 5 || s.handles.Load() != 3 {
			t.Errorf("4 MB took %d calls on %d handles: %v", s.readCalls.Load(), s.handles.Load(), err)
		}
		check(t, os.Remove(filepath.Join(s.folder, "7.log")))
		if _, err := f.ReadAt(content, 0); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	}
}

func TestDirectoryObjects(t *testing.T) {
	s := newServer(t, 512, directory{"UNGRANTED", "/private"}, directory{"LINKED", "/linked"},
		directory{"ARCHIVELOG_DIR", "/rdsdbdata/log/arch"}, directory{"WIN", `d:\arch\`})
	writeLog(t, s, binary.LittleEndian, 8192)
	opener := NewBFile(s.source)
	defer opener.Close()
	for path, remedy := range map[string]string{
		"/rdsdbdata/db/ORCL_A/arch/7.log":      "",
		`D:\ARCH\7.log`:                        "",
		"/it's/7.log":                          "AS '/it''s'; GRANT READ ON DIRECTORY",
		"/private/sub/7.log":                   "CREATE DIRECTORY",
		"/private/7.log":                       `GRANT READ ON DIRECTORY "UNGRANTED" TO SCOTT;`,
		"/linked/7.log":                        "symbolic links",
		"/rdsdbdata/db/ORCL_A/onlinelog/7.log": "rdsadmin_master_util.create_onlinelog_dir",
		"+DATA/7.log":                          "--asm",
	} {
		f, err := opener.Open(t.Context(), path)
		if remedy == "" {
			check(t, err)
			check(t, f.Close())
		} else if !stop.Is(err) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

// watched is an endless file that fails once, and notes how far it is read.
type watched struct {
	io.Closer
	failAt, furthest int64
}

func (w *watched) ReadAt(p []byte, offset int64) (int, error) {
	if offset == w.failAt {
		w.failAt = -1
		return 0, io.ErrUnexpectedEOF
	}
	w.furthest = max(w.furthest, offset+int64(len(p)))
	return len(p), nil
}

func TestReadAheadIsBoundedAndForgetsErrors(t *testing.T) {
	const budget = 64 << 10
	w := &watched{Closer: io.NopCloser(nil), failAt: budget}
	ahead, p := ReadAhead(w, 1<<40, budget), make([]byte, 2*budget)
	if n, err := ahead.ReadAt(p, 0); n != budget || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %d, %v", n, err)
	}
	_, err := ahead.ReadAt(p, 0)
	check(t, err)
	window := ahead.(*readAhead).window
	<-window[len(window)-1].done
	if past := w.furthest - int64(len(p)); past <= 0 || past > budget {
		t.Errorf("it read %d bytes ahead", past)
	}
	check(t, ahead.Close())
}
