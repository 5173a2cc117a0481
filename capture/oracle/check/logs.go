package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"time"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/logfile"
	"redoline/pkg/finding"
)

// enoughRetention lets capture outlast an outage that nobody sees until the morning.
const enoughRetention = 24 * time.Hour

const (
	keepLogs    = "keep archived logs for a day or more; in RMAN: DELETE ARCHIVELOG ALL COMPLETED BEFORE 'SYSDATE-1';"
	rdsKeepLogs = "EXEC rdsadmin.rdsadmin_util.set_configuration('archivelog retention hours', 24); COMMIT;"
)

// dailyFolder matches a folder of the recovery area.
var dailyFolder = regexp.MustCompile(`[/\\]\d{4}_\d\d_\d\d$`)

func (c *checker) logs(ctx context.Context) error {
	logs, err := database.Logs(ctx, c.session, c.id, database.LogFilter{})
	if err != nil {
		return err
	}
	threads := byThread(logs)
	if c.Reader == Binary {
		c.reachLogs(ctx, threads)
	}
	if c.id.Role == database.PhysicalStandby && !slices.ContainsFunc(logs, func(l database.Log) bool { return len(l.Members) > 0 }) {
		c.reportDatabase(finding.Warning, "no standby redo log is in use, so changes arrive only when the primary switches logs",
			"see that redo is being shipped, and add groups with ALTER DATABASE ADD STANDBY LOGFILE", "see to the replica's state in the RDS console")
	}
	return c.retention(ctx, threads)
}

func byThread(logs []database.Log) (threads [][]database.Log) {
	for i, log := range logs {
		if i == 0 || log.Thread != logs[i-1].Thread {
			threads = append(threads, nil)
		}
		threads[len(threads)-1] = append(threads[len(threads)-1], log)
	}
	return threads
}

// retention judges by the logs that have been deleted, since no view holds the policy.
func (c *checker) retention(ctx context.Context, threads [][]database.Log) error {
	var oldest database.Log // From this log on, every thread is whole.
	for _, logs := range threads {
		for i, log := range logs[1:] {
			if logs[i].Gone() && !log.Gone() && log.FirstSCN > oldest.FirstSCN {
				oldest = log
			}
		}
	}
	if oldest.FirstSCN == 0 {
		return c.rdsRetention(ctx)
	}
	now, err := connect.QueryRow(ctx, c.session, "SELECT SYSDATE FROM DUAL", (*connect.Row).Time)
	if err != nil {
		return err
	}
	if kept := now.Sub(oldest.FirstTime); kept < enoughRetention {
		c.reportDatabase(finding.Warning, fmt.Sprintf("its logs reach back only %v: after a longer outage, every table must be loaded again", kept.Round(time.Minute)),
			keepLogs, rdsKeepLogs)
	}
	open, err := database.OpenTransactions(ctx, c.session)
	for _, t := range open {
		if t.StartSCN != 0 && t.StartSCN < oldest.FirstSCN {
			c.report(finding.Warning, "transaction "+t.XID.String(), fmt.Sprintf("user %s has had it open since %s, and its first redo is deleted: a new task cannot read it whole",
				t.User, t.Started.Format(time.DateTime)), "have it committed or rolled back before the task starts")
		}
	}
	return err
}

// rdsRetention reads the policy itself, where that is granted. Its default is to keep nothing.
func (c *checker) rdsRetention(ctx context.Context) error {
	const view = "RDSADMIN.RDS_CONFIGURATION"
	if !c.rds {
		return nil
	}
	if granted, err := c.session.CanSelect(ctx, view); !granted {
		return err
	}
	return c.session.Each(ctx, "SELECT VALUE FROM "+view+" WHERE NAME = 'archivelog retention hours'", func(r *connect.Row) {
		if hours := r.Int(); time.Duration(hours)*time.Hour < enoughRetention {
			c.reportDatabase(finding.Warning, fmt.Sprintf("it keeps archived logs for only %d hours", hours), keepLogs, rdsKeepLogs)
		}
	})
}

// reachLogs opens each online log, and the newest archived log of each thread.
func (c *checker) reachLogs(ctx context.Context, threads [][]database.Log) {
	files := c.Files
	if files == nil {
		bfile := logfile.NewBFile(c.Source)
		defer bfile.Close()
		files = bfile
	}
	opener := logfile.Split{ASM: files, Other: files}
	if c.ASM != nil {
		if c.asmRefused {
			return // Trying the password again could lock the account.
		}
		asm := logfile.NewASM(c.ASM, 1)
		defer asm.Close()
		opener.ASM = asm
	}
	for _, logs := range threads {
		var archives []string
		for _, log := range logs {
			c.reachAny(ctx, opener, c.moved(log.Members, false))
			if len(log.Archives) > 0 {
				archives = c.moved(log.Paths()[:len(log.Archives)], true)
			}
		}
		c.reachAny(ctx, opener, archives)
		if len(archives) == 0 || c.Files != nil || logfile.InASM(archives[0]) {
			continue
		}
		if folder, _ := logfile.SplitPath(archives[0]); dailyFolder.MatchString(folder) {
			c.report(finding.Warning, folder, "the recovery area makes a new folder each day, and each needs a directory object",
				"archive to a fixed folder as well: ALTER SYSTEM SET LOG_ARCHIVE_DEST_n='LOCATION=/folder';")
		}
	}
}

func (c *checker) moved(listed []string, archived bool) (paths []string) {
	for _, path := range listed {
		paths = append(paths, c.Copies.Path(path, archived))
	}
	return paths
}

// reachAny reports the first copy's failure, unless another copy can be read.
func (c *checker) reachAny(ctx context.Context, opener logfile.Opener, copies []string) {
	var first error
	for i, path := range copies {
		err := reach(ctx, opener, path)
		if err == nil {
			return
		}
		if i == 0 {
			first = err
		}
	}
	switch {
	case errors.Is(first, fs.ErrNotExist):
		c.report(finding.Error, copies[0], "the database lists this log, and it is not there",
			"see that its folder is mounted where it is read; if it was deleted, in RMAN: CROSSCHECK ARCHIVELOG ALL;")
	case first != nil && (!c.ungranted || connect.Code(first) != connect.NoSuchTable):
		c.failed(copies[0], first)
	}
}

func reach(ctx context.Context, opener logfile.Opener, path string) error {
	file, err := opener.Open(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.ReadAt(make([]byte, 1024), 0)
	return err
}
