package logfile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"redoline/capture/oracle/connect"
	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/tns"
	"redoline/e2e/orasim/tns/tnstest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server gives the files of one folder, as BFILEs and as ASM does.
type server struct {
	tns.Server
	folder      string
	blockSize   int64
	directories []directory
	source      *connect.Source

	logons, readCalls, handles atomic.Int64
}

func newServer(t *testing.T, blockSize int64, directories ...directory) *server {
	s := &server{folder: t.TempDir(), blockSize: blockSize, directories: directories}
	s.Handler = tnstest.Handler(func(l tns.Logon) (tns.Session, error) {
		s.logons.Add(1)
		return &serverSession{server: s, asm: l.Privilege == tns.SysASM}, nil
	})
	var err error
	s.source, err = connect.Parse(tnstest.URL(tnstest.Start(t, &s.Server)))
	check(t, err)
	return s
}

type serverSession struct {
	tnstest.Session
	*server
	asm  bool
	open []string // by handle
}

func number(n int64) []byte { return []byte(datum.Int(n).Stored) }

func (s *serverSession) Execute(_ context.Context, sql string, binds []tns.Bind) (tns.Result, error) {
	if strings.Contains(sql, "DBMS_DISKGROUP") != s.asm {
		return tns.Result{}, tns.Errorf(900, "wrong instance")
	}
	if s.asm {
		out, err := s.diskGroup(sql, binds)
		return tns.Result{Out: out}, err
	}
	if !strings.Contains(sql, "DBA_DIRECTORIES") {
		return tns.Result{}, nil
	}
	var rows [][][]byte
	for _, d := range s.directories {
		rows = append(rows, [][]byte{[]byte(d.name), []byte(d.path)})
	}
	return tns.Result{Columns: []tns.Column{{Name: "N", Type: tns.Varchar2}, {Name: "P", Type: tns.Varchar2}}, Rows: tns.RowsOf(rows...)}, nil
}

func (s *serverSession) diskGroup(sql string, binds []tns.Bind) (map[int][]byte, error) {
	arg := func(i int) int64 { n, _ := connect.StoredUint(binds[i].Value); return int64(n) }
	path := filepath.Join(s.folder, filepath.Base(string(binds[0].Value)))
	switch {
	case strings.Contains(sql, "GETFILEATTR"):
		info, err := os.Stat(path)
		if err != nil {
			return nil, tns.Errorf(15056, "additional error message\nORA-17503: failed to open\nORA-15173: entry does not exist")
		}
		return map[int][]byte{1: number(4), 2: number(info.Size()/s.blockSize - 1), 3: number(s.blockSize)}, nil
	case strings.Contains(sql, "OPEN"):
		s.open = append(s.open, path)
		s.handles.Add(1)
		return map[int][]byte{3: number(int64(len(s.open) - 1)), 4: number(512), 5: binds[5].Value}, nil
	case strings.Contains(sql, "CLOSE"):
		s.handles.Add(-1)
		return nil, nil
	}
	s.readCalls.Add(1)
	file, err := os.Open(s.open[arg(0)])
	if err != nil {
		return nil, tns.Errorf(15012, "ASM file does not exist")
	}
	defer file.Close()
	out := map[int][]byte{}
	for i := 0; i < len(binds); i += 4 {
		block, data := arg(i+1), make([]byte, arg(i+2))
		if _, err := file.ReadAt(data, block*s.blockSize); err != nil || block == 0 || int64(len(data))%s.blockSize != 0 {
			return nil, fmt.Errorf("read of %d bytes at block %d", len(data), block)
		}
		out[i+2], out[i+3] = binds[i+2].Value, data
	}
	return out, nil
}

func (s *serverSession) OpenFile(_ context.Context, directory, name string) (tns.File, error) {
	switch directory {
	case "UNGRANTED":
		return nil, tns.Errorf(22285, "non-existent directory or file for FILEOPEN operation")
	case "LINKED":
		return nil, tns.Errorf(22288, "file or LOB operation FILEOPEN failed\nsoft link in path")
	}
	f, err := os.Open(filepath.Join(s.folder, name))
	if err != nil {
		return nil, tns.Errorf(22288, "file or LOB operation FILEOPEN failed\nNo such file or directory")
	}
	return sizedFile{f}, nil
}

type sizedFile struct{ *os.File }

func (f sizedFile) Size() (int64, error) { return f.Seek(0, 2) }
