package health

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"redoline/pkg/tablecount"
)

// Collector exports the monitors' reports.
type Collector []*Monitor

var descriptions []*prometheus.Desc

func describe(name, help string, labels ...string) *prometheus.Desc {
	d := prometheus.NewDesc("redoline_task_"+name, help, append([]string{"task"}, labels...), nil)
	descriptions = append(descriptions, d)
	return d
}

var (
	sourceLatency = describe("source_latency_seconds", "Kafka has every commit older than this.")
	targetLatency = describe("target_latency_seconds", "The live tables have every commit older than this.")
	pending       = describe("pending_changes", "Changes in Kafka that the target has not committed.")
	heartbeatAge  = describe("heartbeat_age_seconds", "Time since capture's last watermark.")
	logLeft       = describe("source_log_left_seconds", "Time until the source may delete a log that capture needs.", "basis")
	logLeftBytes  = describe("source_log_left_bytes", "WAL that the source can write before it gives up the slot.")
	logHeldBytes  = describe("source_log_held_bytes", "WAL that the slot holds back.")
	kafkaLeft     = describe("kafka_left_seconds", "Time until Kafka may delete the next record that the target needs.")
	oldestOpen    = describe("oldest_open_seconds", "Age of the source's oldest open transaction.")
	sourceAhead   = describe("source_clock_ahead_seconds", "How far the source's clock is ahead of capture's.")
	reachable     = describe("reachable", "1 if the server answers.", "server")
	stops         = describe("stops", "Stops that wait for an operator.")
	stalls        = describe("kafka_stalls", "Open Kafka transactions that keep the task's readers waiting, other than Redoline's ordinary ones.")
	tables        = describe("tables", "The task's tables.", "state")
	loadChunks    = describe("load_chunks", "Chunks of a table that is loading.", "table", "stage")
	loadLeft      = describe("load_left_seconds", "Time until all planned chunks are copied.")
)

// Describe implements [prometheus.Collector].
func (Collector) Describe(out chan<- *prometheus.Desc) {
	for _, d := range descriptions {
		out <- d
	}
}

// Collect implements [prometheus.Collector].
func (c Collector) Collect(out chan<- prometheus.Metric) {
	for i, view := range Views(c) {
		if view.Report == nil {
			continue
		}
		e := exporter{view.Report, out}
		if e.ofCapture(); c[i].Applies {
			e.ofTarget()
		}
	}
}

type exporter struct {
	*Report
	out chan<- prometheus.Metric
}

// export leaves out a value that is not known.
func export[T Seconds | int | int64](e exporter, d *prometheus.Desc, value *T, labels ...string) {
	if value != nil {
		e.out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(*value), append([]string{e.Task}, labels...)...)
	}
}

func oneIf(holds bool) *int {
	if holds {
		return new(1)
	}
	return new(0)
}

func (e exporter) ofCapture() {
	export(e, reachable, oneIf(e.reachesKafka()), "kafka")
	if e.reachesKafka() || len(e.Stalls) > 0 {
		export(e, stalls, new(len(e.Stalls)))
	}
	export(e, sourceLatency, e.SourceLatency)
	export(e, heartbeatAge, e.HeartbeatAge)
	export(e, logLeft, e.LogLeft, string(e.LogBasis))
	export(e, kafkaLeft, e.KafkaLeft) // It runs out when there is no applier to tell of it.
	export(e, oldestOpen, e.OldestOpen)
	export(e, sourceAhead, e.SourceAhead)
	if e.Slot != nil {
		export(e, logHeldBytes, &e.Slot.HeldBytes)
		export(e, logLeftBytes, e.Slot.LeftBytes)
	}
}

func (e exporter) ofTarget() {
	export(e, targetLatency, e.TargetLatency)
	export(e, pending, e.Pending)
	if e.Apply != nil || e.Faults.Target != nil {
		export(e, reachable, oneIf(e.Faults.Target == nil), "target")
	}
	if e.Apply != nil {
		export(e, stops, &e.Stops)
	}
	if len(e.All) > 0 {
		for _, state := range States {
			export(e, tables, new(e.States[state]), strings.ReplaceAll(string(state), " ", "_"))
		}
	}
	if e.Load != nil {
		export(e, loadLeft, e.Load.Left)
	}
	chunks := map[string][3]int{}
	for _, t := range e.Tables {
		if label := tablecount.Label(t.Name); t.Chunks > 0 {
			sum := chunks[label]
			chunks[label] = [3]int{sum[0] + t.Chunks, sum[1] + t.ChunksRead, sum[2] + t.ChunksCopied}
		}
	}
	for label, counts := range chunks {
		for i, stage := range [...]string{"planned", "read", "copied"} {
			export(e, loadChunks, &counts[i], label, stage)
		}
	}
}
