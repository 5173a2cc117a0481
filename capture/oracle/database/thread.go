package database

import (
	"context"

	"redoline/capture/oracle/connect"
)

// Thread is the redo stream of one instance.
type Thread struct {
	Number uint16
	// Open tells that an instance has it. The redo of a disabled thread ends at DisabledSCN.
	Open    bool
	Enabled bool
	// Sequence is that of its current log.
	Sequence uint32

	EnabledSCN, DisabledSCN SCN
	// The last redo on disk. A standby does not keep these up.
	LastSCN      SCN
	LastSequence uint32
}

// Threads lists all threads, by number. To be sure of having every log up to an
// SCN, list them both before and after the logs.
func Threads(ctx context.Context, s *connect.Session) ([]Thread, error) {
	return connect.Query(ctx, s, `SELECT THREAD#, STATUS, ENABLED, SEQUENCE#, ENABLE_CHANGE#, DISABLE_CHANGE#,
		LAST_REDO_CHANGE#, LAST_REDO_SEQUENCE# FROM V$THREAD ORDER BY THREAD#`,
		func(r *connect.Row) Thread {
			return Thread{
				Number: r.Uint16(), Open: r.Is("OPEN"), Enabled: !r.Is("DISABLED"), Sequence: r.Uint32(),
				EnabledSCN: r.Uint64(), DisabledSCN: r.Uint64(),
				LastSCN: r.Uint64(), LastSequence: r.Uint32(),
			}
		})
}
