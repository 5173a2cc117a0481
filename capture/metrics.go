package capture

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"redoline/capture/sorter"
	"redoline/pkg/tablecount"
	"redoline/schemas"
)

type metrics struct {
	changes, bytes, transactions, gaps, retries prometheus.Counter
	loadedRows, loadedBytes                     prometheus.Counter
	open, inMemory, inSpilled                   prometheus.Gauge
	leader, changesInMemory, changesOnDisk      prometheus.Gauge
	tables                                      *tablecount.Totals
	// These have no labels: a vector exports nothing until its value is known.
	position, commitTime *prometheus.GaugeVec
	// published is the task's count at the last commit, or -1 before the first.
	published int64
}

// sending counts the entries of the open Kafka transaction.
type sending struct {
	tables tablecount.Batch
	bytes  int
}

func (s *sending) add(o outgoing) {
	s.tables.Add(&o.label.name, o.op)
	s.bytes += len(o.body)
}

func newMetrics(registerer prometheus.Registerer, tables *tablecount.Totals) *metrics {
	with := promauto.With(registerer)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Namespace: "redoline", Subsystem: "capture", Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Namespace: "redoline", Subsystem: "capture", Name: name, Help: help})
	}
	onceKnown := func(name, help string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Namespace: "redoline", Subsystem: "capture", Name: name, Help: help}, nil)
	}
	held := with.NewGaugeVec(prometheus.GaugeOpts{Name: "redoline_capture_open_changes", Help: "Changes of open transactions."}, []string{"place"})
	if registerer != nil {
		registerer.MustRegister(tables.Collector("redoline_capture_table_changes_total", "Row changes, schema changes and gaps committed to Kafka, by table."))
	}
	return &metrics{
		tables: tables, changesInMemory: held.WithLabelValues("memory"), changesOnDisk: held.WithLabelValues("disk"),

		leader:       gauge("leader", "1 while this capture has the task."),
		retries:      counter("retries_total", "Sessions that ended with a fault of Kafka."),
		bytes:        counter("bytes_total", "Size in Avro of the changes committed to Kafka."),
		loadedBytes:  counter("loaded_bytes_total", "Size of the rows of loads put on the load topic."),
		changes:      counter("changes_total", "Row changes, schema changes and gaps committed to Kafka."),
		transactions: counter("transactions_total", "Source transactions read that changed a selected table."),
		gaps:         counter("gaps_total", "Gaps found."),
		loadedRows:   counter("loaded_rows_total", "Rows of loads put on the load topic."),
		position:     onceKnown("position", "Source position up to which every commit is published."),
		commitTime:   onceKnown("commit_timestamp_seconds", "Time of the last source commit read."),
		open:         gauge("open_transactions", "Source transactions that have not ended."),
		inMemory:     gauge("open_memory_bytes", "Changes of open transactions held in memory."),
		inSpilled:    gauge("open_spilled_bytes", "Changes held in the spill file."),
		published:    -1,
	}
}

func (m *metrics) observe(b sorter.Batch) {
	m.transactions.Add(float64(len(b.Transactions)))
	m.open.Set(float64(b.Open.Count))
	m.inMemory.Set(float64(b.BytesInMemory))
	m.inSpilled.Set(float64(b.BytesOnDisk))
	m.changesInMemory.Set(float64(b.Changes.InMemory))
	m.changesOnDisk.Set(float64(b.Changes.OnDisk))
}

func (m *metrics) committed(w *schemas.Watermark, sent *sending) {
	m.tables.Commit(&sent.tables)
	m.bytes.Add(float64(sent.bytes))
	sent.bytes = 0
	if m.published >= 0 {
		m.changes.Add(float64(max(w.Published-m.published, 0)))
	}
	m.published = w.Published
	if w.Position != 0 {
		m.position.WithLabelValues().Set(float64(w.Position))
	}
	if w.CommitMillis != 0 {
		m.commitTime.WithLabelValues().Set(float64(w.CommitMillis) / 1000)
	}
}
