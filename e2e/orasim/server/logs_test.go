package server_test

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	goora "github.com/sijms/go-ora/v2"

	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/server"
)

const blockSize, smallLog = 512, 128 << 10

func readBFile(conn *sql.Conn, directory, name string) (content []byte, err error) {
	err = conn.Raw(func(driver any) error {
		file, err := goora.CreateBFile2(driver.(*goora.Connection), directory, name)
		if err == nil {
			err = file.Open()
		}
		if err == nil {
			content, err = file.Read()
		}
		return err
	})
	return bytes.Clone(content), err
}

func sequenceOf(log []byte, block int) uint32 {
	return binary.LittleEndian.Uint32(log[block*blockSize+8:])
}

func TestOnlineLogsAreWrittenArchivedAndReused(t *testing.T) {
	srv := server.ForTest(t, server.Options{Heartbeat: time.Hour, Redo: redolog.Config{LogSize: smallLog}})
	c, conn := connect(t, srv.URL()), session(t, srv.URL())
	c.run("CREATE TABLE t (s VARCHAR2(2000)); INSERT INTO t VALUES (RPAD('needle', 2000)); COMMIT")
	member := filepath.Base(c.run("SELECT member FROM v$logfile WHERE group# = 1"))
	online, err := readBFile(conn, "ONLINELOG_DIR", member)
	must(t, err)
	if nab := online[blockSize+156:][:4]; len(online) != smallLog || string(nab) != "\xff\xff\xff\xff" || !bytes.Contains(online, []byte("needle")) {
		t.Fatalf("the current log has %d bytes and the end %x, or lacks the commit", len(online), nab)
	}

	c.run("ALTER SYSTEM SWITCH LOGFILE; ALTER SYSTEM ARCHIVE LOG CURRENT; ALTER SYSTEM SWITCH LOGFILE")
	archived, err := readBFile(conn, "ARCHIVELOG_DIR", filepath.Base(c.run("SELECT name FROM v$archived_log WHERE sequence# = 1")))
	must(t, err)
	if !bytes.HasPrefix(online[2*blockSize:], archived[2*blockSize:]) {
		t.Error("the archived log is no copy of the online one")
	}
	reused, err := readBFile(conn, "ONLINELOG_DIR", member)
	must(t, err)
	if header, stale := sequenceOf(reused, 1), sequenceOf(reused, 4); header != 4 || stale != 1 {
		t.Errorf("the reused log has the sequences %d and %d, want 4 over 1", header, stale)
	}
	c.want("SELECT COUNT(*) FROM v$archived_log a, v$log l WHERE l.sequence# = a.sequence# + 1 AND l.first_change# = a.next_change#", "3")
	_, err = readBFile(session(t, srv.URL()), "ONLINELOG_DIR", "../archive/"+member)
	wantORA(t, err, 22288)
}

func (c *client) eventually(query, want string) {
	c.t.Helper()
	for c.run("%s", query) != want {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestThreadsIdleCloseAndJoin(t *testing.T) {
	srv := server.ForTest(t, server.Options{Heartbeat: time.Millisecond, Redo: redolog.Config{Threads: 2}})
	c := connect(t, srv.URL())
	c.want(`CREATE TABLE t (n NUMBER);
		INSERT INTO t VALUES (1);
		-- connection second
		INSERT INTO t VALUES (2);
		SELECT inst_id FROM gv$transaction`, "1; 2")
	c.eventually("SELECT COUNT(*) FROM v$thread WHERE last_redo_change# > "+c.run("SELECT current_scn FROM v$database"), "2")
	must(t, srv.CloseThread(1))
	must(t, srv.OpenThread(3))
	c.want("SELECT status, sequence#, SIGN(enable_change# - 1) FROM v$thread; SELECT inst_id FROM gv$transaction", "CLOSED|2|0; OPEN|1|0; OPEN|1|1; 2")
	must(t, srv.OpenThread(1))
	c.eventually("SELECT COUNT(*) FROM v$thread WHERE last_redo_change# > "+c.run("SELECT current_scn FROM v$database"), "3")
}

func TestASMFilesAreReadOnlyThroughTheirInstance(t *testing.T) {
	srv := server.ForTest(t, server.Options{ASM: true})
	c := connect(t, srv.URL())
	name := c.run("CREATE TABLE t (n NUMBER); ALTER SYSTEM SWITCH LOGFILE; CREATE DIRECTORY d AS '%s'; SELECT name FROM v$archived_log", srv.Primary.ArchiveDir())
	paths, _ := filepath.Glob(filepath.Join(srv.Primary.ArchiveDir(), "*"))
	want, err := os.ReadFile(paths[0])
	must(t, err)
	_, err = readBFile(session(t, srv.URL()), "D", filepath.Base(paths[0]))
	wantORA(t, err, 22288)
	wantORA(t, c.try("EXEC DBMS_DISKGROUP.CLOSE(1)"), 6550)
	wantORA(t, connect(t, srv.Primary.ASMURL()).try("SELECT * FROM dba_tables"), 942)

	asm := session(t, srv.Primary.ASMURL())
	var kind, blocks, size, handle, physical int64
	var first, second []byte
	_, err = asm.ExecContext(t.Context(), `DECLARE n NUMBER := 512; BEGIN
		DBMS_DISKGROUP.GETFILEATTR(:name, :kind, :blocks, :bsize); DBMS_DISKGROUP.OPEN(:name, 'r', :kind, :bsize, :handle, :physical, :blocks);
		DBMS_DISKGROUP.READ(:handle, 1, n, :b1); DBMS_DISKGROUP.READ(:handle, 2, n, :b2); DBMS_DISKGROUP.CLOSE(:handle); END;`,
		name, goora.Out{Dest: &kind}, goora.Out{Dest: &blocks}, goora.Out{Dest: &size}, goora.Out{Dest: &handle}, goora.Out{Dest: &physical},
		goora.Out{Dest: &first, Size: 512}, goora.Out{Dest: &second, Size: 512})
	must(t, err)
	if !strings.HasPrefix(name, "+") || kind != 4 || (blocks+1)*size != int64(len(want)) || !bytes.Equal(append(first, second...), want[blockSize:3*blockSize]) {
		t.Errorf("%s has type %d and %d blocks of %d, or other bytes than its file of %d", name, kind, blocks, size, len(want))
	}
}
