package logminer_test

import (
	"fmt"
	"strings"
	"testing"

	"redoline/capture/oracle"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

func TestReadersAgreeOnWorkloadsThroughFaultsAndRestarts(t *testing.T) {
	for seed, c := range []struct {
		name, workload, user string
		threads, changes     int
		pdb, late            bool
	}{
		{name: "one thread", workload: workload.Orders, threads: 1, changes: 6000, late: true},
		{name: "row shapes", workload: workload.Shapes, threads: 1, changes: 600},
		{name: "four threads", workload: workload.Orders, threads: 4, changes: 6000, late: true},
		{name: "inside a PDB", workload: workload.Bank, threads: 2, changes: 2000, pdb: true},
		{name: "from the root", workload: workload.Bank, threads: 1, changes: 2000, pdb: true, user: "SYSTEM"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			srv := serve(t, server.Options{PDB: c.pdb, Redo: redolog.Config{Seed: uint64(seed), Threads: c.threads, LogSize: 1 << 20}})
			url := srv.URL()
			if c.user != "" {
				url = srv.Primary.URLFor(c.user, server.Password)
			}
			check(t, srv.PrepareWorkload(c.workload, uint64(seed)), srv.SwitchLogs())
			srv.SetLateRedo(c.late)
			start := uint64(srv.CurrentSCN())
			tailing := newTask(t, url, oracle.LogMiner, start)
			until := tailing.tail()
			for _, code := range []int{0, 310, 4036} {
				srv.FailNext(server.Failure{Match: "RS_ID", Code: code, AfterRows: 40})
			}
			_, err := srv.RunWorkload(t.Context(), workload.Pace{Changes: c.changes, Rate: float64(c.changes) * 2 / 3})
			srv.DropConnections()
			check(t, err)
			until(past(uint64(srv.CurrentSCN())))

			binary := newTask(t, url, oracle.Binary, start).catchUp()
			if len(binary.entries) < c.changes/2 {
				t.Fatalf("only %d entries", len(binary.entries))
			}
			tailing.sorted().mustEqual("tailing", binary.sorted())
			srv.FailNext(server.Failure{Match: "RS_ID", AfterRows: c.changes / 2})
			backlog := newTask(t, url, oracle.LogMiner, start).catchUp()
			backlog.mustEqual("as a backlog", tailing)

			for _, k := range []*task{tailing, backlog} {
				tried := map[string]bool{}
				for i, at := range k.checkpoints {
					kind := fmt.Sprint(strings.Contains(at.Read, `"last"`), strings.Contains(at.Resume, `"last"`), at.Read == at.Resume, at.entries > 0)
					if !tried[kind] {
						tried[kind] = true
						k.rewound(i).catchUp().mustEqual("from "+at.Resume+" to "+at.Read, tailing)
					}
				}
			}
		})
	}
}
