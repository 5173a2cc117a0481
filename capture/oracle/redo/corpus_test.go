package redo

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"redoline/capture/oracle/value"
	"redoline/capture/sorter"
	"redoline/e2e/corpus"
	"redoline/pkg/table"
	"redoline/schemas"
)

// realCase is a file of the corpus: records that Oracle wrote, and their rows.
type realCase struct {
	name              string
	Endian            string
	VectorHeaderBytes int `json:"vector_header_bytes"`
	Records           []struct{ Hex string }
	Rows              *[]line `json:"expected_rows"`
	Facts             struct {
		Op     string
		Object uint32
		Rows   int
		Key    []string
	} `json:"expected_facts"`
}

type line struct {
	XID, Op, RowID string
	Object         uint32
	Before, After  map[string]*string
}

func realCases(t testing.TB) (cases []realCase) {
	paths, _ := filepath.Glob(filepath.Join(corpus.Path(t, "redo-records"), "*.json"))
	for _, path := range paths {
		c := realCase{name: strings.TrimSuffix(filepath.Base(path), ".json")}
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, &c)
		}
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatal("the corpus has no records")
	}
	return cases
}

func (c realCase) records(t testing.TB) (records []Record) {
	for _, given := range c.Records {
		b, _ := hex.DecodeString(given.Hex)
		r, _, err := cutRecord(byteOrder{c.Endian == "big"}, b)
		if err != nil {
			t.Fatal(err)
		}
		if c.VectorHeaderBytes == 24 {
			r.vectors = widen(r.vectors)
		}
		records = append(records, r)
	}
	slices.SortStableFunc(records, func(a, b Record) int { return a.Compare(&b) })
	return records
}

// widen gives the little-endian vectors of 11g the headers of later releases.
func widen(vectors []byte) (wide []byte) {
	for len(vectors) > 0 {
		list := int(binary.LittleEndian.Uint16(vectors[24:]))
		end := 24 + pad4(list)
		for at := 26; at < 24+list; at += 2 {
			end += pad4(int(binary.LittleEndian.Uint16(vectors[at:])))
		}
		wide, vectors = slices.Concat(wide, vectors[:24], make([]byte, 8), vectors[24:end]), vectors[end:]
	}
	return wide
}

// oneTable takes every object for one selected table, whose entries hold lines.
type oneTable struct{ NoTables }

func (c oneTable) Table(uint16, uint32) (Table, error)          { return c, nil }
func (c oneTable) IndexOrganized(uint16, uint32) (Table, error) { return c, nil }
func (c oneTable) ByID(int) Table                               { return c }
func (oneTable) Deferred() bool                                 { return false }
func (oneTable) InIndex() bool                                  { return false }
func (oneTable) ID() int                                        { return 0 }
func (oneTable) Name() table.Name                               { return table.Name{} }

func (c oneTable) Unlogged(SegmentWrite) ([]Table, error) { return []Table{c}, nil }

func (oneTable) AppendRow(_ []byte, row *Row) ([]byte, error) {
	spell := func(image Image, present bool) map[string]*string {
		if !present {
			return nil
		}
		columns := map[string]*string{}
		for i, v := range image {
			if len(v) > 0 {
				columns[strconv.Itoa(i+1)] = new(hex.EncodeToString(v))
			} else if v != nil {
				columns[strconv.Itoa(i+1)] = nil
			}
		}
		return columns
	}
	return json.Marshal(line{
		Op: row.Op.String(), Object: row.Object, RowID: string(value.AppendRowID(nil, row.DataObject, row.DBA, row.Slot)),
		Before: spell(row.Before, row.Op != schemas.OpInsert), After: spell(row.After, row.Op != schemas.OpDelete),
	})
}

func newTestSorter(t testing.TB) *sorter.Sorter {
	s, err := sorter.New(1<<20, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// decodeAll takes every transaction of the records as committed.
func decodeAll(t *testing.T, records []Record) (rows []line, gaps []string) {
	d := NewDecoder(oneTable{}, newTestSorter(t), func() string { return "" })
	collect := func(xid string, txn *sorter.Transaction) {
		err := txn.Each(func(e sorter.Entry, _ bool) error {
			if e.Op == schemas.OpGap {
				gaps = append(gaps, string(e.Data))
				return nil
			}
			var l line
			err := json.Unmarshal(e.Data, &l)
			l.XID = xid
			rows = append(rows, l)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for i := range records {
		if err := d.Decode(&records[i], false); err != nil {
			t.Fatal(err)
		}
		for _, e := range d.ended {
			collect(e.commit.ID, e.rows)
		}
	}
	for key, open := range d.open {
		open.settle()
		collect(key.xid(open.sequence), open.rows)
	}
	return rows, gaps
}

func TestRealRecords(t *testing.T) {
	for _, c := range realCases(t) {
		t.Run(c.name, func(t *testing.T) {
			rows, gaps := decodeAll(t, c.records(t))
			switch {
			case c.Rows != nil:
				if want := *c.Rows; len(gaps) > 0 || len(rows)+len(want) > 0 && !reflect.DeepEqual(rows, want) {
					got, _ := json.Marshal(rows)
					wanted, _ := json.Marshal(want)
					t.Errorf("gaps %q\n got %s\nwant %s", gaps, got, wanted)
				}
			case strings.HasPrefix(c.name, "iot-"): // See TestRealIndexEntries.
			case c.name == "direct-path-index-block":
				if len(rows)+len(gaps) > 0 {
					t.Errorf("an index block gave %d rows and the gaps %q", len(rows), gaps)
				}
			case len(gaps) == 0 || len(rows) > 0:
				t.Errorf("got %d rows and the gaps %q, want only gaps", len(rows), gaps)
			}
		})
	}
}
