// Package health says whether a task is well, how far behind it is, and what to do.
//
// It goes only by what Kafka and the target hold, so it works while the services
// are down. One [Report] serves the status command, the page and the task's metrics.
// It changes nothing, and no replication depends on it.
package health

import (
	"cmp"
	"slices"
	"time"

	"redoline/applier"
	"redoline/capture"
	"redoline/capture/postgres"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/validator"
)

// Verdict says in a word how a task fares.
type Verdict string

// The verdicts, from the worst. A report has the worst of its problems'.
const (
	// Stopped tasks wait for an operator.
	Stopped Verdict = "stopped"
	// Down tasks lack a service, or a server that does not answer.
	Down Verdict = "down"
	// AtRisk tasks are about to lose what they have yet to read.
	AtRisk Verdict = "at risk"
	Behind Verdict = "behind"
	// Degraded tasks go on, but not all is as it was asked for.
	Degraded Verdict = "degraded"
	Loading  Verdict = "loading"
	// Finished is a full load that has ended.
	Finished Verdict = "finished"
	Healthy  Verdict = "healthy"
)

var verdicts = []Verdict{Stopped, Down, AtRisk, Behind, Degraded, Loading, Finished, Healthy, ""}

func (v Verdict) String() string { return string(v) }

// Compare puts the worse verdict first.
func (v Verdict) Compare(other Verdict) int {
	return cmp.Compare(slices.Index(verdicts, v), slices.Index(verdicts, other))
}

// Stage is a part of the route.
type Stage string

// The stages.
const (
	Source  Stage = "source"
	Capture Stage = "capture"
	Kafka   Stage = "kafka"
	Apply   Stage = "apply"
	Target  Stage = "target"
)

// Problem is something for an operator to do.
type Problem struct {
	Verdict Verdict `json:"verdict"`
	Stage   Stage   `json:"stage"`
	// Subject includes the position, if there is one.
	Subject string `json:"subject"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// Report is a task's health at one time. What is not known is nil or empty.
type Report struct {
	Task    string    `json:"task"`
	Time    time.Time `json:"time"`
	Verdict Verdict   `json:"verdict"`
	Summary string    `json:"summary"`
	// Target names the one that was asked.
	Target string `json:"target,omitempty"`
	// Problems has the worst first.
	Problems []Problem `json:"problems,omitempty"`
	// Slow is the stage that holds back a task that is behind or loading.
	Slow Stage `json:"slow_stage,omitempty"`

	// Kafka has every commit older than SourceLatency, and the live tables every one
	// older than TargetLatency. Pending counts the changes between them.
	SourceLatency *Seconds `json:"source_latency_seconds,omitempty"`
	TargetLatency *Seconds `json:"target_latency_seconds,omitempty"`
	Pending       *int64   `json:"pending_changes,omitempty"`
	// CatchUp is when the latency will be gone, if it is falling.
	CatchUp      *Seconds `json:"catch_up_seconds,omitempty"`
	HeartbeatAge *Seconds `json:"heartbeat_age_seconds,omitempty"`
	OldestOpen   *Seconds `json:"oldest_open_seconds,omitempty"`
	SourceAhead  *Seconds `json:"source_clock_ahead_seconds,omitempty"`
	// LogLeft and KafkaLeft are the times until something that is needed may be deleted.
	LogLeft   *Seconds      `json:"source_log_left_seconds,omitempty"`
	LogBasis  capture.Basis `json:"source_log_basis,omitempty"`
	KafkaLeft *Seconds      `json:"kafka_left_seconds,omitempty"`
	Pace      *Pace         `json:"per_second,omitempty"`
	Load      *Load         `json:"load,omitempty"`

	Slot    *postgres.Slot  `json:"slot,omitempty"`
	Capture *topics.Status  `json:"capture,omitempty"`
	Apply   *applier.Status `json:"apply,omitempty"`
	// Stalls are the Kafka transactions that keep the task's readers waiting.
	Stalls []topics.Stall `json:"stalls,omitempty"`
	// Refused says why capture goes on without an edit of the mapping.
	Refused string `json:"mapping_refused,omitempty"`
	// Tables holds those that are not live, and States counts all.
	Tables []Table       `json:"tables,omitempty"`
	States map[State]int `json:"table_states,omitempty"`
	// Validations holds the last of each table.
	Validations []*validator.Result `json:"validations,omitempty"`

	// All holds every table, those that need attention first.
	All []Row `json:"-"`
	// Faults are those of the servers that were asked.
	Faults Faults `json:"-"`
	// Stops counts those of the applier, of loads and of foreign keys.
	Stops int `json:"-"`
}

// Faults holds why a server could not be read.
type Faults struct{ Source, Kafka, Target error }

// Pace counts changes, and rows of loads, in a second.
type Pace struct {
	Captured float64 `json:"captured"`
	Applied  float64 `json:"applied"`
	Loaded   float64 `json:"loaded"`
}

// Load sums up the tables that are loading.
type Load struct {
	Tables int `json:"tables"`
	// Unplanned counts those of them whose size is not known yet, which the rest leaves out.
	Unplanned int     `json:"unplanned,omitempty"`
	Percent   float64 `json:"percent"`
	// Left is the time until all chunks are copied.
	Left *Seconds `json:"left_seconds,omitempty"`
}

// Table is one that is not live.
type Table struct {
	applier.TableStatus
	Left *Seconds `json:"left_seconds,omitempty"`
}

// State is a table's.
type State string

func (s State) String() string { return string(s) }

// States lists them, those that need attention first.
var States = []State{"stopped", "held", "diverged", "loading", "catching up", "asked for", "live"}

// Row is any table of the task.
type Row struct {
	Name  table.Name
	State State
	// Load is nil for a live table, and Validation for one that was never compared.
	Load       *Table
	Validation *validator.Result
}
