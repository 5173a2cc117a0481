package statement

import (
	"fmt"
	"hash/crc32"
	"math/big"
	"slices"
	"strings"

	"redoline/e2e/orasim/engine"
	"redoline/e2e/orasim/query"
	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/sqltext"
	"redoline/e2e/orasim/tns"
)

// In a range, NULL sorts above every value and below MAXVALUE.
var (
	nullBound = strings.Repeat("\xff", 32)
	maxBound  = nullBound + "\xff"
)

func (e *Executor) newPartition(name string) engine.Partition {
	heap := e.DB.NewHeap(0)
	if name == "" {
		name = fmt.Sprint("SYS_P", heap.DataObject())
	}
	return engine.Partition{Name: name, Object: heap.DataObject(), Heap: heap}
}

func keyType(def *engine.Definition, i int) scalar.Type {
	return sqltext.TypeOf(def.Columns[def.Position(def.Partitioning.Columns[i])].Type)
}

func (d *edit) partitionBy() {
	const mostHashPartitions = 1024
	by := &d.def.Partitioning
	by.Method, by.Columns = d.Expect("RANGE", "LIST", "HASH"), d.storedColumns(d.Names())
	if by.Method == "RANGE" && d.Accept("INTERVAL (") {
		by.Interval = d.expression()
		d.Expect(")")
	}
	if by.Method == "HASH" && d.Accept("PARTITIONS") {
		for range d.Integer(1, mostHashPartitions) {
			d.def.Partitions = append(d.def.Partitions, d.newPartition(""))
		}
		return
	}
	d.Group(func() {
		d.Expect("PARTITION")
		d.addPartition()
	})
}

// highValue spells a bound as the dictionary does.
func highValue(v string, t scalar.Type) string {
	nls := scalar.DefaultNLS()
	switch {
	case v == "":
		return "NULL"
	case t.Kind == tns.Date:
		return "TO_DATE('" + nls.FormatTime(v, t, "SYYYY-MM-DD HH24:MI:SS") + "', 'SYYYY-MM-DD HH24:MI:SS', 'NLS_CALENDAR=GREGORIAN')"
	case t.IsTime():
		return "TIMESTAMP'" + nls.FormatTime(v, t, "SYYYY-MM-DD HH24:MI:SS") + "'"
	case t.Kind == tns.Number:
		return t.Datum(v).Text
	}
	return "'" + strings.ReplaceAll(nls.Convert(v, t, scalar.Text), "'", "''") + "'"
}

func (d *edit) addPartition() {
	name, by := "", d.def.Partitioning
	if d.Sees("VALUES") == "" {
		name = d.Name()
	}
	p := d.newPartition(name)
	var texts []string
	bound := func(column int) {
		if word := d.Choose("MAXVALUE", "DEFAULT"); word != "" {
			p.Bounds, texts = append(p.Bounds, maxBound), append(texts, word)
			return
		}
		t := keyType(d.def, min(column, len(by.Columns)-1))
		v := query.EvaluateAs(d.Host, d.Operand(), t)
		p.Bounds, texts = append(p.Bounds, t.Datum(t.Fit(v, p.Name)).Stored), append(texts, highValue(v, t))
	}
	switch by.Method {
	case "RANGE":
		d.Expect("VALUES LESS THAN")
		d.Group(func() { bound(len(p.Bounds)) })
		if n := len(d.def.Partitions); len(p.Bounds) != len(by.Columns) || slices.Contains(p.Bounds, "") || n > 0 && slices.Compare(p.Bounds, d.def.Partitions[n-1].Bounds) <= 0 {
			raise.ORA(14074, "partition bound must collate higher than that of the last partition")
		}
	case "LIST":
		d.Expect("VALUES")
		d.Group(func() { bound(0) })
	}
	if slices.ContainsFunc(d.def.Partitions, func(other engine.Partition) bool { return other.Name == p.Name }) {
		raise.ORA(14013, "duplicate partition name")
	}
	d.indexAttributes()
	p.HighValue = strings.Join(texts, ", ")
	d.def.Partitions = append(d.def.Partitions, p)
}

// alterPartition carries out a clause of ALTER TABLE that concerns a partition, if one comes next.
func (d *edit) alterPartition() bool {
	clause := d.Choose("ADD PARTITION", "DROP PARTITION", "TRUNCATE PARTITION", "EXCHANGE PARTITION", "MOVE PARTITION", "RENAME PARTITION")
	switch by := d.def.Partitioning; {
	case clause == "":
		return false
	case by.Method == "":
		raise.ORA(14501, "object is not partitioned")
	case by.Method == "HASH" && (clause == "ADD PARTITION" || clause == "DROP PARTITION"):
		raise.Unsupported("changing the number of hash partitions")
	case clause == "ADD PARTITION" && (by.Interval != "" || listed(d.def, maxBound) >= 0):
		raise.ORA(14760, "ADD PARTITION is not permitted with an interval or a default partition")
	case clause == "ADD PARTITION":
		d.addPartition()
		return true
	}
	i := d.whichPartition()
	one := d.def.Partitions[i : i+1]
	switch clause {
	case "DROP PARTITION":
		if d.requireNoChildren(); len(d.def.Partitions) == 1 {
			raise.ORA(14083, "cannot drop the only partition of a partitioned table")
		}
		if d.def.Partitions, d.def.Reshaped = slices.Delete(d.def.Partitions, i, i+1), 0; d.def.Partitions[0].Automatic {
			d.def.Partitions[0].Automatic = false
		}
	case "TRUNCATE PARTITION":
		d.truncate(one)
	case "MOVE PARTITION":
		d.move(one)
	case "RENAME PARTITION":
		d.Expect("TO")
		one[0].Name = d.Name()
	default:
		d.exchange(&one[0])
	}
	return true
}

func (d *edit) whichPartition() int {
	if !d.Accept("FOR") {
		return partitionIndex(d.def, d.Name())
	}
	list, key := d.Tuple(), []string{}
	matchCount(len(list), len(d.def.Partitioning.Columns))
	for i, expr := range list {
		t := keyType(d.def, i)
		key = append(key, t.Datum(query.EvaluateAs(d.Host, expr, t)).Stored)
	}
	i, _ := d.locate(d.def, key)
	if i < 0 {
		raise.ORA(2149, "Specified partition does not exist")
	}
	return i
}

func (d *edit) exchange(p *engine.Partition) {
	d.Expect("WITH TABLE")
	t := d.Find(d.ObjectName(), "ALTER")
	d.Accept("INCLUDING INDEXES", "EXCLUDING INDEXES")
	d.Accept("WITH VALIDATION", "WITHOUT VALIDATION")
	if t.Busy() {
		busy()
	}
	if t.Partitioning.Method != "" || !slices.EqualFunc(t.Columns, d.def.Columns, func(a, b engine.Column) bool { return a.Type == b.Type }) {
		raise.ORA(14097, "column type or size mismatch in ALTER TABLE EXCHANGE PARTITION")
	}
	d.requireNoChildren()
	other := d.change(t)
	p.Heap, other.Partitions[0].Heap = other.Partitions[0].Heap, p.Heap
	d.def.Reshaped, other.Reshaped = 0, 0
}

func listed(def *engine.Definition, v string) int {
	return slices.IndexFunc(def.Partitions, func(p engine.Partition) bool { return slices.Contains(p.Bounds, v) })
}

// locate returns the index of a key's partition, or -1. If that is an interval
// partition yet to be made, it also returns its bound.
func (e *Executor) locate(def *engine.Definition, key []string) (index int, bound string) {
	switch def.Partitioning.Method {
	case "HASH":
		return int(crc32.ChecksumIEEE([]byte(strings.Join(key, "")))) % len(def.Partitions), ""
	case "LIST":
		if i := listed(def, key[0]); i >= 0 {
			return i, ""
		}
		return listed(def, maxBound), ""
	}
	for i := range key {
		if key[i] == "" {
			key[i] = nullBound
		}
	}
	transition := ""
	for i, p := range def.Partitions {
		if p.Automatic {
			break
		}
		if transition = p.Bounds[0]; slices.Compare(key, p.Bounds) < 0 {
			return i, ""
		}
	}
	if def.Partitioning.Interval == "" || key[0] == nullBound {
		return -1, ""
	}
	bound = nextBound(transition, key[0], keyType(def, 0), query.Evaluate(e.Host, sqltext.ParseExpr(def.Partitioning.Interval)))
	return listed(def, bound), bound
}

// nextBound returns the first bound above v, in steps from start.
func nextBound(start, v string, t scalar.Type, interval query.Value) string {
	beyond := func(distance, step *big.Rat) *big.Rat {
		if step.Sign() <= 0 {
			raise.ORA(14752, "Interval expression is not a constant of the correct type")
		}
		steps := scalar.Truncate(distance.Quo(distance, step), 0)
		return steps.Mul(steps.Add(steps, big.NewRat(1, 1)), step)
	}
	step := interval.Eval(nil)
	if t.Kind == tns.Number && interval.Type.Kind == tns.Number {
		offset := beyond(new(big.Rat).Sub(scalar.Rat(v), scalar.Rat(start)), scalar.Rat(step))
		return scalar.FromRat(offset.Add(offset, scalar.Rat(start)))
	}
	if !t.IsTime() || interval.Type.Kind != tns.IntervalDS && interval.Type.Kind != tns.IntervalYM {
		raise.ORA(14752, "Interval expression is not a constant of the correct type")
	}
	from, at := scalar.Time(start), scalar.Time(v)
	if interval.Type.Kind == tns.IntervalDS {
		return scalar.FromTime(scalar.AddSeconds(from, beyond(big.NewRat(at.Unix()-from.Unix(), 1), scalar.Seconds(step))), t)
	}
	months := int64(12*(at.Year()-from.Year())) + int64(at.Month()-from.Month())
	if scalar.AddMonths(from, months).After(at) {
		months--
	}
	return scalar.FromTime(scalar.AddMonths(from, beyond(big.NewRat(months, 1), big.NewRat(scalar.Months(step), 1)).Num().Int64()), t)
}

// route returns the segment that a row belongs in. It makes an interval partition
// as Oracle does: in a transaction of its own, with no DDL in the log.
func (e *Executor) route(t *engine.Table, values engine.Values) *engine.Heap {
	if t.Partitioning.Method == "" {
		return t.Partitions[0].Heap
	}
	var key []string
	for _, name := range t.Partitioning.Columns {
		key = append(key, values[t.Position(name)].Stored)
	}
	i, bound := e.locate(t.Definition, key)
	if i >= 0 {
		return t.Partitions[i].Heap
	}
	if bound == "" {
		raise.ORA(14400, "inserted partition key does not map to any partition")
	}
	p, def := e.newPartition(""), t.Clone()
	p.Bounds, p.HighValue, p.Automatic = []string{bound}, highValue(bound, keyType(def, 0)), true
	def.Partitions = append(def.Partitions, p)
	slices.SortFunc(def.Partitions, func(a, b engine.Partition) int { return slices.Compare(a.Bounds, b.Bounds) })
	raise.If(e.Session.Recursive().Define(redolog.DDL{}, engine.Redefinition{Table: t, To: def}))
	return p.Heap
}
