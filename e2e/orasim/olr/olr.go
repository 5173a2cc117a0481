// Package olr runs OpenLogReplicator, an independent reader of Oracle's redo,
// over a folder of archived logs.
//
// It is run as a separate program with no schema, so that it reports every
// table as stored bytes, and it writes only in the folder that it is given.
package olr

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// configuration takes the logs' folder as JSON. Flags 10 mean no schema and no
// direct I/O, so that logs in the page cache are read from there. One message
// for each transaction saves over a third of its processor time. The buffers and
// short waits keep its threads from idling, and checksums stay on.
const configuration = `{
  "version": "1.9.0",
  "memory": {"min-mb": 512, "max-mb": 2048, "read-buffer-min-mb": 64, "read-buffer-max-mb": 128, "write-buffer-min-mb": 64, "swap-mb": 0},
  "state": {"type": "disk", "path": "state"},
  "source": [{
    "alias": "S",
    "name": "ORASIM",
    "reader": {"type": "batch", "redo-log": [%s], "log-archive-format": "arch%%t_%%s_%%r.dbf"},
    "format": {"type": "json", "rid": 1, "xid": 1, "scn-type": 15, "schema": 4, "message": 1},
    "redo-read-sleep-us": 1000,
    "flags": 10
  }],
  "target": [{
    "alias": "T",
    "source": "S",
    "writer": {"type": "file", "output": "out.json", "new-line": 1, "append": 1, "poll-interval-us": 1000}
  }]
}
`

// nobody is the user that runs OpenLogReplicator for root, which it may refuse to run as.
const nobody = 65534

// Command prepares the empty folder work, and returns the command that decodes
// the logs of one thread in the folder logs, and the file that it will write.
// Under root the command runs as an unprivileged user, who must be able to reach
// binary, logs and work.
func Command(ctx context.Context, binary, logs, work string) (cmd *exec.Cmd, output string, err error) {
	if logs, err = filepath.Abs(logs); err != nil {
		return nil, "", err
	}
	quoted, err := json.Marshal(logs)
	if err != nil {
		return nil, "", err
	}
	state := filepath.Join(work, "state")
	err = errors.Join(
		os.Mkdir(state, 0o755),
		os.WriteFile(filepath.Join(work, "config.json"), fmt.Appendf(nil, configuration, quoted), 0o644))
	cmd = exec.CommandContext(ctx, binary, "--file", "config.json")
	cmd.Dir = work
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		err = errors.Join(err, os.Chown(work, nobody, nobody), os.Chown(state, nobody, nobody))
	}
	return cmd, filepath.Join(work, "out.json"), err
}

// Decode runs OpenLogReplicator and writes the rows that it finds to w as record
// lines. It returns the program's messages: it can exit with 0 after an error.
func Decode(ctx context.Context, binary, logs string, w io.Writer) (messages string, err error) {
	work, err := os.MkdirTemp("", "olr")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	cmd, output, err := Command(ctx, binary, logs, work)
	if err != nil {
		return "", err
	}
	printed, err := cmd.CombinedOutput()
	if err != nil {
		return string(printed), fmt.Errorf("run %s: %w", binary, err)
	}
	file, err := os.Open(output)
	if err != nil {
		return string(printed), err
	}
	return string(printed), errors.Join(Convert(file, w), file.Close())
}
