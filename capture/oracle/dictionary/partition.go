package dictionary

import (
	"cmp"
	"slices"
)

// Method is a way of partitioning, spelt as in DBA_PART_TABLES.
type Method string

// The methods. Interval partitioning is Range with an interval.
const (
	Range     Method = "RANGE"
	List      Method = "LIST"
	Hash      Method = "HASH"
	System    Method = "SYSTEM"
	ByForeign Method = "REFERENCE"
)

// Partitioning says how rows are shared among partitions, or subpartitions.
type Partitioning struct {
	Method  Method   `json:"method"`
	Columns []string `json:"columns,omitempty"`
	// Interval is DBA_PART_TABLES.INTERVAL, such as "NUMTOYMINTERVAL(1,'MONTH')".
	Interval string `json:"interval,omitempty"`
	// Automatic marks list partitioning that makes a partition for each new value.
	Automatic bool `json:"automatic,omitempty"`
}

// Partition is a partition or a subpartition. Redo names it, not its table.
type Partition struct {
	Name string `json:"name,omitempty"`
	// Object is 0 for a named partition whose id the log has not yet shown.
	Object     uint32 `json:"object"`
	DataObject uint32 `json:"data_object,omitempty"`
	// Parent names the partition of a subpartition.
	Parent string `json:"parent,omitempty"`
	// Bound is HIGH_VALUE in DBA_TAB_PARTITIONS or DBA_TAB_SUBPARTITIONS, if known.
	Bound string `json:"bound,omitempty"`
	// Interval marks a partition that Oracle made by the table's interval.
	Interval bool `json:"interval,omitempty"`
}

// WithPartition returns t with p merged into the partition of the same name,
// or else of the same object id, or added. What p leaves out is kept.
func (t *Table) WithPartition(p Partition) *Table {
	next := t.Clone()
	i := slices.IndexFunc(t.Partitions, func(q Partition) bool { return p.Name != "" && q.Name == p.Name })
	if i < 0 {
		i = slices.IndexFunc(t.Partitions, func(q Partition) bool { return p.Object != 0 && q.Object == p.Object })
	}
	if i < 0 {
		next.Partitions = append(next.Partitions, p)
		return next
	}
	q := &next.Partitions[i]
	if p.Object != 0 && p.Object != q.Object {
		q.DataObject = 0
	}
	q.Name, q.Parent, q.Bound = cmp.Or(p.Name, q.Name), cmp.Or(p.Parent, q.Parent), cmp.Or(p.Bound, q.Bound)
	q.Object, q.DataObject, q.Interval = cmp.Or(p.Object, q.Object), cmp.Or(p.DataObject, q.DataObject), p.Interval || q.Interval
	return next
}
