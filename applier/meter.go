package applier

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"redoline/pkg/table"
	"redoline/pkg/tablecount"

	"redoline/pkg/wait"
)

const progressEvery = 10 * time.Second

// meter counts the applier's work, for metrics and for the log.
type meter struct {
	commits, changes, uncommitted, offset atomic.Int64
	loadedRows, loadedBytes               atomic.Int64
	// published counts the task's changes before the target's position, and fetched those before the reader's.
	published, fetched atomic.Int64
	tables             tablecount.Totals
	position           atomic.Uint64
	busy, leading      atomic.Bool
	aside              asideWarner

	transactions, retries, overwritten, bytes prometheus.Counter
	attempts, methods                         *prometheus.CounterVec
	stopped, loading, loadStops               prometheus.Gauge
	// These have no labels: a vector exports nothing until its value is known.
	storedPosition, storedOffset, commitTime, latency *prometheus.GaugeVec
}

func newMeter(registerer prometheus.Registerer) *meter {
	factory := promauto.With(registerer)
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Name: "redoline_apply_" + name, Help: help}
	}
	counter := func(name, help string) prometheus.CounterOpts { return prometheus.CounterOpts(opts(name, help)) }
	gauge := func(name, help string) prometheus.GaugeOpts { return prometheus.GaugeOpts(opts(name, help)) }
	m := &meter{
		transactions: factory.NewCounter(counter("transactions_total", "Source transactions committed to the target.")),
		retries:      factory.NewCounter(counter("retries_total", "Sessions that ended with a fault of the target or of Kafka.")),
		overwritten:  factory.NewCounter(counter("overwritten_total", "Rows written in spite of a conflict, by INSERT_RECORD or UPDATE_RECORD.")),
		attempts:     factory.NewCounterVec(counter("attempts_total", "Tries to write a group."), []string{"method", "outcome"}),
		methods:      factory.NewCounterVec(counter("method_changes_total", "Changes committed, by the way they were written."), []string{"method"}),
		bytes:        factory.NewCounter(counter("bytes_total", "Size in Avro of the changes committed.")),
		stopped:      factory.NewGauge(gauge("stopped", "1 while the applier waits at a stop.")),
		commitTime:   factory.NewGaugeVec(gauge("commit_timestamp_seconds", "The source's time of the last transaction applied."), nil),
		latency:      factory.NewGaugeVec(gauge("latency_seconds", "From the source's commit to the target's, for the last transaction applied."), nil),
		loading:      factory.NewGauge(gauge("tables_loading", "Loads and checks of foreign keys that are under way.")),
		loadStops:    factory.NewGauge(gauge("tables_stopped", "Loads and checks of foreign keys that wait at a stop.")),

		storedPosition: factory.NewGaugeVec(gauge("position", "The target's place in the source's log."), nil),
		storedOffset:   factory.NewGaugeVec(gauge("offset", "The target's place on the changes topic."), nil),
	}
	factory.NewCounterFunc(counter("loaded_rows_total", "Rows of loads that this applier has copied."), func() float64 { return float64(m.loadedRows.Load()) })
	factory.NewCounterFunc(counter("changes_total", "Row changes committed to the target."), func() float64 { return float64(m.changes.Load()) })
	factory.NewCounterFunc(counter("loaded_bytes_total", "Size of the rows of loads that this applier has copied."), func() float64 { return float64(m.loadedBytes.Load()) })
	factory.NewGaugeFunc(gauge("uncommitted_changes", "Changes read from Kafka that the target has not committed."), func() float64 {
		return float64(max(m.fetched.Load()-m.published.Load(), 0))
	})
	factory.NewGaugeFunc(gauge("leader", "1 while this applier is the task's writer."), func() float64 {
		if m.leading.Load() {
			return 1
		}
		return 0
	})
	for method := range SourceOrder + 1 {
		m.methods.WithLabelValues(method.String())
	}
	if registerer != nil {
		registerer.MustRegister(m.tables.Collector("redoline_apply_table_changes_total", "Changes committed to the target, by table."))
	}
	return m
}

// TableCounts returns the changes that this applier has committed to live tables.
func (a *Applier) TableCounts() map[table.Name]tablecount.Counts {
	if m := a.meter.Load(); m != nil {
		return m.tables.Read()
	}
	return nil
}

func (m *meter) reached(p Position) {
	m.offset.Store(p.Offset)
	m.position.Store(p.Source)
	m.published.Store(p.Published)
	m.storedOffset.WithLabelValues().Set(float64(p.Offset))
	if p.Source != 0 {
		m.storedPosition.WithLabelValues().Set(float64(p.Source))
	}
	if !p.CommitTime.IsZero() {
		m.commitTime.WithLabelValues().Set(float64(p.CommitTime.UnixMilli()) / 1000)
	}
}

func (m *meter) committed(p Progress) {
	m.commits.Add(1)
	m.changes.Add(p.Changes)
	m.transactions.Add(float64(p.Transactions))
	m.bytes.Add(float64(p.Bytes))
	m.methods.WithLabelValues(p.method.String()).Add(float64(p.Changes))
	m.tables.Commit(&p.tables)
	m.stopped.Set(0)
	m.reached(p.To)
	if p.Transactions > 0 {
		m.latency.WithLabelValues().Set(time.Since(p.To.CommitTime).Seconds())
	}
}

func (m *meter) attempted(method Method, err error) {
	if err == nil {
		m.attempts.WithLabelValues(method.String(), "committed").Inc()
	} else if asRefusal(err) != nil {
		m.attempts.WithLabelValues(method.String(), "refused").Inc()
	}
}

// logProgress logs while there is work, until ctx ends.
func (m *meter) logProgress(ctx context.Context, log *slog.Logger) {
	defer m.aside.flush(log)
	var before, loadedBefore int64
	for _ = wait.For(ctx, progressEvery); ctx.Err() == nil; _ = wait.For(ctx, progressEvery) {
		m.aside.flush(log)
		changes := m.changes.Load()
		if changes != before || m.busy.Load() {
			log.Info("applying", "position", m.position.Load(), "changes", changes,
				"per_second", (changes-before)/int64(progressEvery/time.Second), "uncommitted", m.uncommitted.Load())
		}
		loaded := m.loadedRows.Load()
		if loaded != loadedBefore {
			log.Info("loading", "rows", loaded, "per_second", (loaded-loadedBefore)/int64(progressEvery/time.Second))
		}
		before, loadedBefore = changes, loaded
	}
}
