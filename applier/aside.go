package applier

import (
	"log/slog"
	"sync"

	"redoline/pkg/table"
)

// asideWarner tells of changes that were set aside: of the first at once, and of
// those that follow in sum, at each flush.
type asideWarner struct {
	mu     sync.Mutex
	untold map[table.Name]int64
	// recent is set if a warning was logged at or since the last flush.
	recent bool
}

// add takes the counts of a committed transaction.
func (a *asideWarner) add(log *slog.Logger, counts map[table.Name]int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, n := range counts {
		if a.untold == nil {
			a.untold = map[table.Name]int64{}
		}
		a.untold[name] += n
	}
	if !a.recent {
		a.tell(log)
	}
}

func (a *asideWarner) flush(log *slog.Logger) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tell(log)
}

func (a *asideWarner) tell(log *slog.Logger) {
	for name, n := range a.untold {
		log.Warn("changes were set aside and not applied; once the table is repaired, run `redoline skip --repaired`",
			"table", name.String(), "changes", n, "see", "redoline_control.exceptions")
	}
	a.recent = len(a.untold) > 0
	clear(a.untold)
}
