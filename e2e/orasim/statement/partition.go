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

func keyType(def *engine.Definition, by engine.Partitioning, i int) scalar.Type {
	return sqltext.TypeOf(def.Columns[def.Position(by.Columns[i])].Type)
}

func (d *edit) partitionBy() {
	const mostHashPartitions = 1024
	by, sub := &d.def.Partitioning, &d.def.Subpartitioning
	by.Method, by.Columns = d.Expect("RANGE", "LIST", "HASH"), d.storedColumns(d.Names())
	if by.Method == "RANGE" && d.Accept("INTERVAL (") {
		by.Interval = d.expression()
		d.Expect(")")
	}
	if d.Accept("SUBPARTITION BY") {
		sub.Method, sub.Columns = d.Expect("RANGE", "LIST", "HASH"), d.storedColumns(d.Names())
		if d.Accept("SUBPARTITION TEMPLATE") {
			d.def.Template = d.subpartitions()
		}
	}
	if by.Method == "HASH" && d.Accept("PARTITIONS") {
		for range d.Integer(1, mostHashPartitions) {
			d.def.Partitions = append(d.def.Partitions, d.segmentsOf(d.def, d.newPartition(""), nil)...)
		}
		return
	}
	d.Group(func() {
		d.Expect("PARTITION")
		d.addPartition()
	})
}

func (d *edit) subpartitions() (list []engine.Partition) {
	d.Group(func() {
		d.Expect("SUBPARTITION")
		list = append(list, d.readPartition(d.def.Subpartitioning, list))
	})
	return list
}

// segmentsOf returns a new partition, or its subpartitions: those given, or else the template's.
func (e *Executor) segmentsOf(def *engine.Definition, p engine.Partition, subpartitions []engine.Partition) []engine.Partition {
	if def.Subpartitioning.Method == "" {
		return []engine.Partition{p}
	}
	if subpartitions == nil {
		for _, model := range def.Template {
			made := e.newPartition(p.Name + "_" + model.Name)
			if made.Bounds, made.HighValue = model.Bounds, model.HighValue; strings.HasPrefix(p.Name, "SYS_P") {
				made.Name = fmt.Sprint("SYS_SUBP", made.Object)
			}
			subpartitions = append(subpartitions, made)
		}
	}
	if p.Heap = nil; subpartitions == nil {
		raise.Unsupported("subpartitions that neither a list nor a template gives")
	}
	for i := range subpartitions {
		subpartitions[i].Of = &p
	}
	return subpartitions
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

// bounds consumes a partition's values in parentheses.
func (d *edit) bounds(by engine.Partitioning) (stored, texts []string) {
	d.Group(func() {
		if word := d.Choose("MAXVALUE", "DEFAULT"); word != "" {
			stored, texts = append(stored, maxBound), append(texts, word)
			return
		}
		t := keyType(d.def, by, min(len(stored), len(by.Columns)-1))
		v := query.EvaluateAs(d.Host, d.Operand(), t)
		stored, texts = append(stored, t.Datum(t.Fit(v, "of a bound")).Stored), append(texts, highValue(v, t))
	})
	return stored, texts
}

// readPartition consumes the definition of a partition or subpartition that follows others.
func (d *edit) readPartition(by engine.Partitioning, others []engine.Partition) engine.Partition {
	name := ""
	if d.Sees("VALUES") == "" {
		name = d.Name()
	}
	p := d.newPartition(name)
	var texts []string
	switch by.Method {
	case "RANGE":
		d.Expect("VALUES LESS THAN")
		p.Bounds, texts = d.bounds(by)
		if n := len(others); len(p.Bounds) != len(by.Columns) || slices.Contains(p.Bounds, "") || n > 0 && slices.Compare(p.Bounds, others[n-1].Bounds) <= 0 {
			raise.ORA(14074, "partition bound must collate higher than that of the last partition")
		}
	case "LIST":
		d.Expect("VALUES")
		p.Bounds, texts = d.bounds(by)
	}
	d.indexAttributes()
	p.HighValue = strings.Join(texts, ", ")
	return p
}

func (d *edit) addPartition() {
	p := d.readPartition(d.def.Partitioning, d.def.TopPartitions())
	var subpartitions []engine.Partition
	if d.def.Subpartitioning.Method != "" && d.Sees("(") != "" {
		subpartitions = d.subpartitions()
	}
	d.def.Partitions = append(d.def.Partitions, d.segmentsOf(d.def, p, subpartitions)...)
	d.requireDistinctPartitions()
}

func (d *edit) requireDistinctPartitions() {
	objects := map[string]uint32{}
	for _, p := range slices.Concat(d.def.TopPartitions(), d.def.Partitions) {
		if other, taken := objects[p.Name]; taken && other != p.Object {
			raise.ORA(14013, "duplicate partition name")
		}
		objects[p.Name] = p.Object
	}
}

// alterPartition carries out a clause of ALTER TABLE that concerns a partition, if one comes next.
func (d *edit) alterPartition() bool {
	clause := d.Choose("ADD PARTITION", "DROP PARTITION", "TRUNCATE PARTITION", "EXCHANGE PARTITION", "MOVE PARTITION", "RENAME PARTITION",
		"SPLIT PARTITION", "MERGE PARTITIONS", "DROP SUBPARTITION", "TRUNCATE SUBPARTITION")
	switch by := d.def.Partitioning; {
	case clause == "":
		return false
	case by.Method == "":
		raise.ORA(14501, "object is not partitioned")
	case strings.HasSuffix(clause, "SUBPARTITION"):
		d.purgeSubpartition(clause == "DROP SUBPARTITION")
		return true
	case by.Method == "HASH" && (clause == "ADD PARTITION" || clause == "DROP PARTITION"):
		raise.Unsupported("changing the number of hash partitions")
	case clause == "ADD PARTITION" && (by.Interval != "" || listed(d.def.TopPartitions(), maxBound) >= 0):
		raise.ORA(14760, "ADD PARTITION is not permitted with an interval or a default partition")
	case clause == "ADD PARTITION":
		d.addPartition()
		return true
	}
	i := d.whichPartition()
	from, to := d.def.SegmentsOf(d.def.TopPartitions()[i])
	switch segments := d.def.Partitions[from:to]; {
	case clause == "DROP PARTITION":
		if d.requireNoChildren(); len(d.def.Partitions) == len(segments) {
			raise.ORA(14083, "cannot drop the only partition of a partitioned table")
		}
		d.def.Partitions, d.def.Reshaped = slices.Delete(d.def.Partitions, from, to), 0
		d.changeTop(0, func(p *engine.Partition) { p.Automatic = false })
	case clause == "TRUNCATE PARTITION":
		d.truncate(segments)
	case clause == "RENAME PARTITION":
		d.Expect("TO")
		d.changeTop(i, func(p *engine.Partition) { p.Name = d.Name() })
	case segments[0].Of != nil:
		raise.Unsupported(clause + " in a table with subpartitions")
	case clause == "MOVE PARTITION":
		d.move(segments)
	case clause == "SPLIT PARTITION":
		d.splitPartition(i)
	case clause == "MERGE PARTITIONS":
		d.mergePartitions(i)
	default:
		d.exchange(&segments[0])
	}
	return true
}

// changeTop alters a partition, which may have subpartitions.
func (d *edit) changeTop(i int, change func(*engine.Partition)) {
	top := d.def.TopPartitions()[i]
	from, to := d.def.SegmentsOf(top)
	change(&top)
	for j := from; j < to; j++ {
		if p := &d.def.Partitions[j]; p.Of != nil {
			p.Of = &top
		} else {
			*p = top
		}
	}
}

func (d *edit) purgeSubpartition(drop bool) {
	var i int
	if by, sub := d.def.Partitioning, d.def.Subpartitioning; sub.Method == "" {
		raise.ORA(14253, "table is not partitioned by composite partition method")
	} else if d.Accept("FOR") {
		key := d.key(by, sub)
		i, _ = d.segment(d.def, key[:len(by.Columns)], key[len(by.Columns):])
		requirePartition(i)
	} else {
		i = partitionIndex(d.def.Partitions, d.Name())
	}
	if !drop {
		d.truncate(d.def.Partitions[i : i+1])
		return
	}
	if from, to := d.def.SegmentsOf(*d.def.Partitions[i].Of); to-from == 1 || d.def.Subpartitioning.Method == "HASH" {
		raise.ORA(14629, "cannot drop the only subpartition of a partition, or a hash subpartition")
	}
	d.requireNoChildren()
	d.def.Partitions, d.def.Reshaped = slices.Delete(d.def.Partitions, i, i+1), 0
}

// key consumes the values that follow FOR.
func (d *edit) key(levels ...engine.Partitioning) (key []string) {
	var types []scalar.Type
	for _, by := range levels {
		for i := range by.Columns {
			types = append(types, keyType(d.def, by, i))
		}
	}
	list := d.Tuple()
	matchCount(len(list), len(types))
	for i, t := range types {
		key = append(key, t.Datum(query.EvaluateAs(d.Host, list[i], t)).Stored)
	}
	return key
}

// whichPartition returns an index in TopPartitions.
func (d *edit) whichPartition() int {
	if !d.Accept("FOR") {
		return partitionIndex(d.def.TopPartitions(), d.Name())
	}
	i, _ := d.locate(d.def, d.def.Partitioning, d.def.TopPartitions(), d.key(d.def.Partitioning))
	return requirePartition(i)
}

func partitionIndex(list []engine.Partition, name string) int {
	return requirePartition(slices.IndexFunc(list, func(p engine.Partition) bool { return p.Name == name }))
}

func requirePartition(i int) int {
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

func listed(list []engine.Partition, v string) int {
	return slices.IndexFunc(list, func(p engine.Partition) bool { return slices.Contains(p.Bounds, v) })
}

func keyOf(def *engine.Definition, by engine.Partitioning, values engine.Values) (key []string) {
	for _, name := range by.Columns {
		key = append(key, values[def.Position(name)].Stored)
	}
	return key
}

// segment is locate for both levels. Its index is in Partitions.
func (e *Executor) segment(def *engine.Definition, key, subkey []string) (index int, bound string) {
	tops := def.TopPartitions()
	if index, bound = e.locate(def, def.Partitioning, tops, key); index < 0 || len(subkey) == 0 {
		return index, bound
	}
	from, to := def.SegmentsOf(tops[index])
	if index, _ = e.locate(def, def.Subpartitioning, def.Partitions[from:to], subkey); index < 0 {
		return -1, ""
	}
	return from + index, ""
}

// locate returns the index of a key's partition in a list, or -1. If that is an
// interval partition yet to be made, it also returns its bound.
func (e *Executor) locate(def *engine.Definition, by engine.Partitioning, list []engine.Partition, key []string) (index int, bound string) {
	switch by.Method {
	case "HASH":
		return int(crc32.ChecksumIEEE([]byte(strings.Join(key, "")))) % len(list), ""
	case "LIST":
		if i := listed(list, key[0]); i >= 0 {
			return i, ""
		}
		return listed(list, maxBound), ""
	}
	for i := range key {
		if key[i] == "" {
			key[i] = nullBound
		}
	}
	transition := ""
	for i, p := range list {
		if p.Automatic {
			break
		}
		if transition = p.Bounds[0]; slices.Compare(key, p.Bounds) < 0 {
			return i, ""
		}
	}
	if by.Interval == "" || key[0] == nullBound {
		return -1, ""
	}
	bound = nextBound(transition, key[0], keyType(def, by, 0), query.Evaluate(e.Host, sqltext.ParseExpr(by.Interval)))
	return listed(list, bound), bound
}

// nextBound returns the first bound above v, in steps from start.
func nextBound(start, v string, t scalar.Type, interval query.Value) string {
	refuse := func() { raise.ORA(14752, "Interval expression is not a constant of the correct type") }
	beyond := func(distance, step *big.Rat) *big.Rat {
		if step.Sign() <= 0 {
			refuse()
		}
		steps := scalar.Truncate(distance.Quo(distance, step), 0)
		return steps.Mul(steps.Add(steps, big.NewRat(1, 1)), step)
	}
	step := interval.Eval(nil)
	if step == "" {
		refuse()
	}
	if t.Kind == tns.Number && interval.Type.Kind == tns.Number {
		offset := beyond(new(big.Rat).Sub(scalar.Rat(v), scalar.Rat(start)), scalar.Rat(step))
		return scalar.FromRat(offset.Add(offset, scalar.Rat(start)))
	}
	if !t.IsTime() || interval.Type.Kind != tns.IntervalDS && interval.Type.Kind != tns.IntervalYM {
		refuse()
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
	i, bound := e.segment(t.Definition, keyOf(t.Definition, t.Partitioning, values), keyOf(t.Definition, t.Subpartitioning, values))
	if i >= 0 {
		return t.Partitions[i].Heap
	}
	if bound == "" {
		raise.ORA(14400, "inserted partition key does not map to any partition")
	}
	p, def := e.newPartition(""), t.Clone()
	p.Bounds, p.HighValue, p.Automatic = []string{bound}, highValue(bound, keyType(def, def.Partitioning, 0)), true
	def.Partitions = append(def.Partitions, e.segmentsOf(def, p, nil)...)
	slices.SortStableFunc(def.Partitions, func(a, b engine.Partition) int { return slices.Compare(a.Top().Bounds, b.Top().Bounds) })
	raise.If(e.Session.Recursive().Define(redolog.DDL{}, engine.Redefinition{Table: t, To: def}))
	return e.route(t, values)
}
