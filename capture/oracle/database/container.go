package database

import (
	"context"
	"fmt"

	"redoline/capture/oracle/connect"
	"redoline/pkg/stop"
)

func (c Container) String() string { return fmt.Sprintf("%s (id %d, GUID %s)", c.Name, c.ID, c.GUID) }

// Began returns the SCN from which the log tells the container's whole history.
func (c Container) Began() SCN { return max(c.Created, c.Reset) }

// CheckUnbroken stops a task that has read up to an SCN, if the container was
// plugged in or reset after that.
func (c Container) CheckUnbroken(read SCN) error {
	if c.Began() <= read {
		return nil
	}
	problem := "it was flashed back or recovered to an earlier time, so the log holds commits that it has lost"
	if c.Created > c.Reset {
		problem = "it was created or plugged in there, so earlier redo may be another's, or lack its changes"
	}
	return &stop.Error{
		Subject: "pluggable database " + c.Name, Position: fmt.Sprintf("SCN %d", c.Began()), Problem: problem,
		Remedy: "copy the tables afresh as of a later SCN, and start a new --task with --mode cdc and --start-at that SCN",
	}
}

// EnterRoot moves a session from a pluggable database to the root, if its user
// may go there, and reports whether it did.
func EnterRoot(ctx context.Context, s *connect.Session, from Container) (bool, error) {
	if from.ID <= RootContainer {
		return false, nil
	}
	err := s.Exec(ctx, "ALTER SESSION SET CONTAINER = CDB$ROOT")
	if s.Broken() {
		return false, err
	}
	return err == nil, nil
}
