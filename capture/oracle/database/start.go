package database

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"redoline/capture/oracle/connect"
	"redoline/pkg/stop"
	"redoline/pkg/wait"
)

// XID is a transaction's id. It is unique only within a container.
type XID struct {
	Segment, Slot uint16
	Sequence      uint32
}

func (x XID) String() string { return fmt.Sprintf("%d.%d.%d", x.Segment, x.Slot, x.Sequence) }

// Transaction is one that is open.
type Transaction struct {
	XID XID
	// StartSCN is 0 if Oracle does not tell yet.
	StartSCN SCN
	Started  time.Time
	// User is empty if the transaction has outlived its session.
	User string
}

// OpenTransactions lists those of all instances. A standby has none of its primary's.
func OpenTransactions(ctx context.Context, s *connect.Session) ([]Transaction, error) {
	return connect.Query(ctx, s, `SELECT t.XIDUSN, t.XIDSLOT, t.XIDSQN, t.START_SCN, t.START_DATE, s.USERNAME
		FROM GV$TRANSACTION t LEFT JOIN GV$SESSION s ON s.INST_ID = t.INST_ID AND s.SADDR = t.SES_ADDR ORDER BY t.START_SCN`,
		func(r *connect.Row) Transaction {
			return Transaction{XID{r.Uint16(), r.Uint16(), r.Uint32()}, r.Uint64(), r.Time(), r.Text()}
		})
}

// Start is a point from which no transaction is missed.
type Start struct {
	// Whatever commits above SCN has all its redo at or above ReadFrom. Each
	// thread is to be read from the first block of the log that holds ReadFrom.
	SCN, ReadFrom SCN
	// Open lists the transactions that were open.
	Open []Transaction
}

const (
	startPoll        = 250 * time.Millisecond
	startReportPolls = 120
)

// FindStart finds a start on a primary. It waits, and says so, while there is a
// transaction whose beginning Oracle does not tell.
func FindStart(ctx context.Context, s *connect.Session, log *slog.Logger) (Start, error) {
	role, err := connect.QueryRow(ctx, s, "SELECT DATABASE_ROLE FROM V$DATABASE", (*connect.Row).Text)
	if err != nil {
		return Start{}, err
	}
	if Role(role) != Primary {
		return Start{}, &stop.Error{Subject: s.Source().String(), Misconfigured: true,
			Problem: "it is a " + role + ", which cannot list the open transactions", Remedy: "give the URL of the primary with --primary"}
	}
	for poll := 0; ; poll++ {
		start, unknown, err := tryStart(ctx, s)
		if err != nil || len(unknown) == 0 {
			return start, err
		}
		if poll%startReportPolls == 1 {
			log.Warn("waiting for transactions whose start is not known to end; those in DBA_2PC_PENDING may need COMMIT FORCE or ROLLBACK FORCE", "transactions", unknown)
		}
		if err := wait.For(ctx, startPoll); err != nil {
			return Start{}, err
		}
	}
}

// tryStart lists the transactions between two readings of the SCN. One that
// commits after the second was either open all through the listing, or began
// after the first.
func tryStart(ctx context.Context, s *connect.Session) (start Start, unknown []string, err error) {
	if start.ReadFrom, err = CurrentSCN(ctx, s); err != nil {
		return Start{}, nil, err
	}
	if start.Open, err = OpenTransactions(ctx, s); err != nil {
		return Start{}, nil, err
	}
	prepared, err := connect.Query(ctx, s, "SELECT LOCAL_TRAN_ID FROM DBA_2PC_PENDING WHERE STATE = 'prepared'", (*connect.Row).Text)
	if err != nil {
		return Start{}, nil, err
	}
	for _, t := range start.Open {
		prepared = slices.DeleteFunc(prepared, func(xid string) bool { return xid == t.XID.String() })
		if t.StartSCN == 0 {
			unknown = append(unknown, t.XID.String())
		}
		start.ReadFrom = min(start.ReadFrom, t.StartSCN)
	}
	if start.SCN, err = CurrentSCN(ctx, s); err != nil {
		return Start{}, nil, err
	}
	return start, append(unknown, prepared...), nil
}
