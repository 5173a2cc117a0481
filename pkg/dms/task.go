package dms

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"redoline/pkg/dms/document"
	"redoline/pkg/policy"
)

// OptInKey is the setting under which those that lose data take effect.
const OptInKey = "Redoline.HonourErrorPolicies"

// The keys that a flag can take the place of.
const (
	KeyMode          = "MigrationType"
	KeyLoadSessions  = "FullLoadSettings.MaxFullLoadSubTasks"
	KeyApplyMemory   = "ChangeProcessingTuning.BatchApplyMemoryLimit"
	KeyCaptureMemory = "ChangeProcessingTuning.MemoryLimitTotal"
)

// PrepMode says what becomes of the rows in a table that is about to be loaded.
type PrepMode string

// The modes.
const (
	DropAndCreate PrepMode = "DROP_AND_CREATE"
	Truncate      PrepMode = "TRUNCATE_BEFORE_LOAD"
	KeepRows      PrepMode = "DO_NOTHING"
)

// Task is a task's settings. A zero field leaves Redoline's default.
type Task struct {
	// OptedIn is the value of [OptInKey].
	OptedIn bool
	// Mode is known only from the description of a whole task.
	Mode string

	TargetSchema string
	OmitLOBs     bool
	// Replacements exchanges characters in text. A replacement of 0 deletes.
	Replacements map[rune]rune

	PrepMode     PrepMode
	StopWhenLive bool
	LoadSessions int

	// ApplyMemory and CaptureMemory are in bytes.
	ApplyMemory, CaptureMemory int64
	Policy                     policy.Apply
	ControlSchema              string

	Validation Validation

	Report Report

	retry   retrySchedule
	history bool
}

// Validation holds the settings of the commands that compare.
type Validation struct {
	SkipLOBs            bool
	Sessions, RangeRows int
	// Listed and TableListed bound the differences that are listed.
	Listed, TableListed int
}

// AllowValidationOnly lifts the refusal of that setting, for a command that writes
// no table of the task. It reports whether there was one.
func (t *Task) AllowValidationOnly() bool {
	i := slices.IndexFunc(t.Report, func(e Entry) bool { return e.Key == "ValidationSettings.ValidationOnly" && e.Verdict == Refused })
	if i >= 0 {
		t.Report[i].Verdict = Honoured
	}
	return i >= 0
}

// ReadTask reads a file of task settings, or the AWS CLI's description of
// tasks, of which it takes the one called name. If settings are refused, the
// error names them all, and the result's Report is complete.
func ReadTask(path, name string) (Task, error) {
	root, err := document.ReadFile(path)
	if err != nil {
		return Task{}, err
	}
	return ParseTask(root, name)
}

// ParseTask is like [ReadTask], for a file that has been read.
func ParseTask(root *document.Node, name string) (Task, error) {
	t := &Task{retry: retrySchedule{count: -1, first: 5 * time.Second, longest: 1800 * time.Second, doubles: true}}
	settings, err := root.TaskPart(document.TaskSettings, name)
	if err == nil {
		err = checkObject(settings)
	}
	if err != nil {
		return Task{}, err
	}
	if settings.Get("rules") != nil {
		return Task{}, settings.Fault("the file holds table mappings, not task settings", "give it to --table-mappings")
	}
	if described, _ := root.Task(name); described != nil {
		t.readKnown("", described, t.description())
	}
	sections := t.table()
	for _, s := range sections {
		t.readSection(settings, s, sections)
	}
	t.Policy.Patience = t.retry.patience()
	return *t, t.Report.Err()
}

func (t *Task) readKnown(prefix string, object *document.Node, rows []row) {
	for _, r := range rows {
		for key := range strings.FieldsSeq(r.keys) {
			if value := object.Get(key); value != nil {
				t.Report = append(t.Report, r.judge(prefix+key, value))
			}
		}
	}
}

func (t *Task) readSection(settings *document.Node, s section, all []section) {
	object, prefix, known := settings, "", keysOf(s.rows)
	if s.name == "" {
		for _, other := range all {
			known = append(known, other.name)
		}
	} else {
		object, prefix = settings.Get(s.name), s.name+"."
	}
	if checkObject(object) != nil {
		shape := row{read: func(v *document.Node, _ *Entry) error { return checkObject(v) }}
		t.Report = append(t.Report, shape.judge(s.name, object))
		return
	}
	t.readKnown(prefix, object, s.rows)
	for _, member := range object.Unknown(known...) {
		t.Report = append(t.Report, unknown(prefix+member.Key(), member, hintFor(member.Key(), known, all)))
	}
}

// hintFor knows a key that is in the wrong section from one that is misspelt.
func hintFor(key string, known []string, all []section) string {
	for _, s := range all {
		switch found := containsFold(keysOf(s.rows), key); {
		case strings.EqualFold(s.name, key), found && s.name == "":
			return "; it belongs at the top level"
		case found:
			return "; it belongs in " + s.name
		}
	}
	if hint := document.Hint(key, known...); hint != "" {
		return hint
	}
	for _, s := range all {
		if meant := document.Suggest(key, keysOf(s.rows)...); meant != "" {
			return "; did you mean " + strings.TrimPrefix(s.name+"."+meant, ".") + "?"
		}
	}
	return ""
}

const optInRemedy = `to have it act, add "Redoline": {"HonourErrorPolicies": true} to the task settings`

// lenient reports whether a setting that loses data may act, and records that.
func lenient(optedIn bool, e *Entry, instead string) bool {
	if e.Verdict = Honoured; !optedIn {
		e.Verdict = Accepted
		e.warn(instead, optInRemedy)
	}
	return optedIn
}

// action reads an error policy. overwrite is the value, if any, that no export
// has by default, and that therefore needs no opt-in.
func (t *Task) action(to *policy.Action, overwrite ...string) reader {
	return func(v *document.Node, e *Entry) error {
		chosen, err := v.OneOf(append([]string{"IGNORE_RECORD", "LOG_ERROR", "SUSPEND_TABLE", "STOP_TASK"}, overwrite...)...)
		switch {
		case chosen == "" || chosen == "STOP_TASK":
			e.Verdict, e.Note = Honoured, "the applier stops"
		case containsFold(overwrite, chosen):
			*to, e.Verdict, e.Note = policy.Overwrite, Honoured, "the source's row is written in spite of the conflict, and counted"
		case !lenient(t.OptedIn, e, "DMS would lose the change and go on; Redoline stops before it"):
		case chosen == "SUSPEND_TABLE":
			*to = policy.Suspend
			e.warn("the table's changes are set aside from then on, and it no longer equals the source", "watch `redoline status` for diverged tables")
		default:
			*to = policy.SetAside
			e.warn("the change is set aside, and its table no longer equals the source", "watch `redoline status` for diverged tables")
		}
		return err
	}
}

// count reads an escalation's count, for which DMS takes -1 as well as 0.
func (t *Task) count(to *policy.Escalation) reader {
	return func(v *document.Node, e *Entry) error {
		err := number(&to.Count, 1, -1, math.MaxInt64)(v, e)
		if to.Count, e.Verdict = max(to.Count, 0), Honoured; !t.OptedIn {
			to.Count = 0
			e.accept("the applier stops at the first error")
		}
		return err
	}
}

func (t *Task) masking(v *document.Node, e *Entry) error {
	chosen, err := v.OneOf("IGNORE_RECORD", "LOG_ERROR", "SUSPEND_TABLE", "STOP_TASK")
	switch {
	case chosen == "LOG_ERROR":
		e.refuse("with LOG_ERROR, DMS writes the value that it failed to mask", "write STOP_TASK")
	case chosen != "" && chosen != "STOP_TASK":
		e.refuse("a value that cannot be masked is always a stop", "write STOP_TASK")
	}
	return err
}

func (t *Task) dropped(v *document.Node, e *Entry) error {
	on, err := v.Bool()
	if !on {
		e.Verdict, e.Note = Honoured, "a table that the source drops is kept"
	} else if lenient(t.OptedIn, e, "DMS would drop a table that the source drops; Redoline keeps it") {
		t.Policy.Schema.DropTables = true
		e.warn(e.Note, "write false to keep such tables")
	}
	return err
}

func (t *Task) timeslot(v *document.Node, e *Entry) error {
	minutes, err := v.Int()
	if t.history && minutes != 5 && !v.Empty() {
		e.refuse("history is kept in slots of 5 minutes", "write 5, and group the slots in your query")
	}
	return err
}

func (t *Task) replacements(v *document.Node, _ *Entry) error {
	const from, to = "SourceCharacterCodePoint", "TargetCharacterCodePoint"
	items, err := v.Items()
	for _, item := range items {
		if item.Get(from).Empty() || item.Get(to).Empty() || len(item.Unknown(from, to)) > 0 {
			return item.Fault("a replacement has other keys than the two that it needs", "give "+from+" and "+to)
		}
		source, err := codePoint(item.Get(from))
		if err != nil {
			return err
		}
		if t.Replacements == nil {
			t.Replacements = map[rune]rune{}
		}
		if t.Replacements[source], err = codePoint(item.Get(to)); err != nil {
			return err
		}
	}
	return err
}

// codePoint reads hexadecimal digits, as DMS does even in a JSON number.
func codePoint(v *document.Node) (rune, error) {
	digits, err := v.Text()
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(digits), "0X"), "U+"), 16, 31)
	if err != nil || !utf8.ValidRune(rune(n)) {
		return 0, v.Fault(fmt.Sprintf("%.40q is not the code point of a character", digits), `write it in hexadecimal, as "2F" for a slash`)
	}
	return rune(n), nil
}

// retrySchedule is how DMS waits out an outage. A count of -1 is for ever.
type retrySchedule struct {
	count          int64
	first, longest time.Duration
	doubles        bool
}

// patience returns the time after which DMS would give up, or nil. Redoline
// tries more often, so the count alone would make it give up much sooner.
func (r retrySchedule) patience() *time.Duration {
	const forEver = 365 * 24 * time.Hour
	var total time.Duration
	pause, left := r.first, r.count
	for ; left > 0 && r.doubles && 0 < pause && pause < r.longest; left-- {
		total, pause = total+pause, min(2*pause, r.longest)
	}
	if left < 0 || total.Seconds()+float64(left)*pause.Seconds() > forEver.Seconds() {
		return nil
	}
	return new(total + time.Duration(left)*pause)
}
