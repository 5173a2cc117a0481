package logminer_test

import (
	"database/sql"
	"testing"

	goora "github.com/sijms/go-ora/v2"

	"redoline/capture"
	"redoline/capture/oracle"
	"redoline/capture/oracle/catalog"
	"redoline/capture/oracle/logminer"
	"redoline/capture/sorter"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

// BenchmarkMining sets the reader, up to the sorter's batches, against go-ora
// fetching the same rows and dropping them. Both include the simulator's work.
func BenchmarkMining(b *testing.B) {
	srv := serve(b, server.Options{Redo: redolog.Config{LogSize: 256 << 20}})
	check(b, srv.PrepareWorkload(workload.Orders, 1), srv.SwitchLogs())
	start := uint64(srv.CurrentSCN())
	summary, err := srv.RunWorkload(b.Context(), workload.Pace{Changes: 100_000})
	check(b, err)
	k := newTask(b, srv.URL(), oracle.LogMiner, start).catchUp()
	first := k.checkpoints[0].Checkpoint
	report := func(b *testing.B) { b.ReportMetric(float64(b.N*summary.Changes)/b.Elapsed().Seconds(), "changes/s") }

	b.Run("reader", func(b *testing.B) {
		for b.Loop() {
			reader, err := k.database.Open(b.Context(), capture.Resume{Checkpoint: &first})
			s, sorterErr := sorter.New(capture.DefaultMemory, b.TempDir(), nil)
			check(b, err, sorterErr)
			reader.Start()
			go func() {
				defer s.Finish()
				err = reader.Stream(b.Context(), s)
			}()
			for batch := range s.Batches() {
				s.Release(batch)
			}
			reader.Close()
			check(b, err, s.Close())
		}
		report(b)
	})
	b.Run("driver", func(b *testing.B) {
		db := sql.OpenDB(goora.NewConnector(srv.URL() + "?PREFETCH_ROWS=1000"))
		defer db.Close()
		db.SetMaxOpenConns(1)
		var path string
		c, err := catalog.Restore(first.Dictionary().Bytes, catalog.Options{Rules: k.database.Rules})
		check(b, err)
		check(b, db.QueryRow("SELECT f.MEMBER FROM V$LOG l JOIN V$LOGFILE f ON f.GROUP# = l.GROUP# WHERE l.STATUS = 'CURRENT'").Scan(&path))
		for b.Loop() {
			_, addErr := db.Exec("BEGIN DBMS_LOGMNR.ADD_LOGFILE(:1, DBMS_LOGMNR.NEW); END;", path)
			_, startErr := db.Exec("BEGIN DBMS_LOGMNR.START_LOGMNR(OPTIONS => DBMS_LOGMNR.NO_ROWID_IN_STMT); END;")
			rows, err := db.Query(logminer.Query(c), 1, 99, 1, 0)
			check(b, addErr, startErr, err)
			for rows.Next() { //nolint:revive // They are dropped.
			}
			check(b, rows.Err(), rows.Close())
		}
		report(b)
	})
}
