package compare

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"redoline/capture/sorter"
	"redoline/pkg/display"
	"redoline/schemas"
)

// Summary counts what was compared, and what differed.
type Summary struct {
	// The commits above After were compared, up to and with Through.
	After   uint64 `json:"after_scn"`
	Through uint64 `json:"through_scn"`
	// Complete is false if an error ended the comparison.
	Complete bool `json:"complete"`

	// These count what either reader gave, once.
	Transactions  int64 `json:"transactions"`
	Rows          int64 `json:"rows"`
	SchemaChanges int64 `json:"schema_changes"`
	Gaps          int64 `json:"gaps"`

	OnlyBinary   Lone `json:"only_binary"`
	OnlyLogMiner Lone `json:"only_logminer"`
	// Entries are those that both readers gave, with other content. Values counts
	// the columns in which such rows differ, and Times the transactions whose commit times do.
	Entries int64 `json:"different_entries"`
	Values  int64 `json:"different_values"`
	Times   int64 `json:"different_times"`
}

// Lone counts what only one reader gave. Entries are rows, schema changes and gaps.
type Lone struct {
	Transactions int64 `json:"transactions"`
	Entries      int64 `json:"entries"`
}

// Agree reports whether no difference was found.
func (s Summary) Agree() bool {
	return s.OnlyBinary == Lone{} && s.OnlyLogMiner == Lone{} && s.Entries == 0 && s.Times == 0
}

// report counts and prints differences.
type report struct {
	summary Summary
	w       io.Writer
	out     *display.Printer
	// commit is the transaction in hand, and begun is set once it has a line.
	commit sorter.Commit
	begun  bool
	// err is the first error in writing.
	err error
}

func newReport(w io.Writer, asJSON bool) *report {
	return &report{w: w, out: display.NewPrinter(w, display.Style{JSON: asJSON})}
}

func (r *report) lone(which reader) *Lone {
	return [...]*Lone{&r.summary.OnlyBinary, &r.summary.OnlyLogMiner}[which]
}

// line prints what one reader has of a difference.
func (r *report) line(difference string, which reader, fields []byte) {
	style := r.out.Style
	if !r.begun {
		r.begun = true
		r.out.Begin(style.Number(display.Word(style, nil, "xid", r.commit.ID), "commit_scn", int64(r.commit.Position)))
	}
	lead := display.Word(style, display.Word(style, nil, "difference", difference), "reader", which.String())
	r.err = cmp.Or(r.err, r.out.Line(append(lead, fields...)))
}

// timeSlack allows for LogMiner's times being those of the log writer's last write.
const timeSlack = 3 * time.Second

func (r *report) begin(pair [2]*sorter.Transaction) {
	r.summary.Transactions++
	r.commit, r.begun = cmp.Or(pair[:]...).Commit, false
	switch b, m := pair[binary], pair[logMiner]; {
	case m == nil:
		r.summary.OnlyBinary.Transactions++
	case b == nil:
		r.summary.OnlyLogMiner.Transactions++
	case b.Time.Sub(m.Time).Abs() > timeSlack:
		r.summary.Times++
		for which, t := range pair {
			r.line("time", reader(which), r.out.Text(nil, "time", t.Time.UTC().Format(time.RFC3339)))
		}
	}
}

func (r *report) count(e *entry) {
	switch e.op {
	case schemas.OpGap:
		r.summary.Gaps++
	case schemas.OpAlter:
		r.summary.SchemaChanges++
	default:
		r.summary.Rows++
	}
}

func (r *report) only(which reader, e *entry) {
	r.count(e)
	r.lone(which).Entries++
	r.line("only", which, r.describe(nil, e))
}

// both compares two entries of one event. The readers have their own words for a gap.
func (r *report) both(b, m *entry) {
	if r.count(b); b.op == schemas.OpGap || bytes.Equal(b.data, m.data) {
		return
	}
	columns := differingColumns(b, m)
	if len(columns) == 0 && !bytes.Equal(b.images.RowID, m.images.RowID) {
		return // One has none.
	}
	r.summary.Entries++
	var fields []byte
	if len(columns) > 0 {
		r.summary.Values += int64(len(columns))
		fields = r.out.Text(nil, "columns", strings.Join(columns, ","))
	}
	r.line("content", binary, r.describe(bytes.Clone(fields), b))
	r.line("content", logMiner, r.describe(fields, m))
}

func differingColumns(b, m *entry) (names []string) {
	differs := func(x, y schemas.Row, i int) bool {
		return i < len(x) && (i >= len(y) || x[i].Logged() != y[i].Logged() || !bytes.Equal(x[i], y[i]))
	}
	for i := range max(len(b.images.Before), len(b.images.After)) {
		if differs(b.images.Before, m.images.Before, i) || differs(b.images.After, m.images.After, i) {
			names = append(names, b.table.Columns[i].Name)
		}
	}
	return names
}

// describe appends an entry that has been read without error before.
func (r *report) describe(dst []byte, e *entry) []byte {
	switch stored := (sorter.Entry{Data: e.data}); e.op {
	case schemas.OpGap:
		gap, _ := stored.Gap()
		return r.out.Gap(dst, gap.Table, gap.Reason)
	case schemas.OpAlter:
		a, _ := stored.Alteration()
		return r.out.Alteration(dst, e.table, a.After, a.Columns, a.Purges)
	}
	return r.out.Change(dst, e.op, e.table, &e.images)
}

func (r *report) finish() error {
	if err := r.out.Flush(); err != nil {
		return err
	}
	s := r.summary
	if r.out.JSON {
		return json.NewEncoder(r.w).Encode(struct {
			Summary Summary `json:"summary"`
			Agree   bool    `json:"agree"`
		}{s, s.Complete && s.Agree()})
	}
	verdict := "The readers agree."
	switch {
	case !s.Agree():
		verdict = fmt.Sprintf("The readers differ.\n  only binary:    %s, %s\n  only logminer:  %s, %s\n  other content:  %s, %s\n  other time:     %s",
			display.Count(s.OnlyBinary.Transactions, "transaction"), display.Count(s.OnlyBinary.Entries, "entry"),
			display.Count(s.OnlyLogMiner.Transactions, "transaction"), display.Count(s.OnlyLogMiner.Entries, "entry"),
			display.Count(s.Entries, "entry"), display.Count(s.Values, "value"), display.Count(s.Times, "transaction"))
	case !s.Complete:
		verdict = "The comparison did not finish."
	case s.Rows == 0:
		verdict = "No row of these tables changed, so this proves little: give an earlier --start-at."
	}
	_, err := fmt.Fprintf(r.w, "Compared %s after SCN %d, through SCN %d: %s, %s, %s.\n%s\n", display.Count(s.Transactions, "transaction"), s.After, s.Through,
		display.Count(s.Rows, "row"), display.Count(s.SchemaChanges, "schema change"), display.Count(s.Gaps, "gap"), verdict)
	return err
}
