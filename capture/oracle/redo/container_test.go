package redo

import (
	"errors"
	"testing"
	"time"

	"redoline/capture/sorter"
	"redoline/pkg/table"
)

// pluggedTable is the only table of its catalog, in container 3.
type pluggedTable struct{ Table }

func (pluggedTable) ID() int          { return 0 }
func (pluggedTable) Name() table.Name { return table.Name{Schema: "app", Table: "t"} }

type pluggedCatalog struct{ NoTables }

func (pluggedCatalog) Table(container uint16, _ uint32) (Table, error) {
	if container != 3 {
		return nil, nil
	}
	return pluggedTable{}, nil
}

func pluggedDecoder(t *testing.T) *Decoder {
	s, err := sorter.New(1<<20, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	d := NewDecoder(pluggedCatalog{}, s, func() string { return "" })
	d.Container = new(uint16(3))
	return d
}

func TestOnlyItsOwnContainersCommitsNeedBeginnings(t *testing.T) {
	for container, want := range map[uint16]bool{1: false, 3: true, 4: false} {
		err := pluggedDecoder(t).Mine(9, time.Unix(1, 0), false, func(m *Mined) error {
			_, err := m.End(XID{Container: container, Sequence: 1}, true)
			return err
		})
		if got := errors.As(err, new(Headless)); got != want {
			t.Errorf("a commit with no beginning in container %d gives error %v", container, err)
		}
	}
}

func TestARowWhoseUndoIsInAnotherContainerIsAGap(t *testing.T) {
	// Each vector has two fields of 24 bytes.
	vectorIn := func(container byte, op opcode) []byte {
		b := make([]byte, vectorHeaderBytes+8+48)
		b[0], b[1], b[24], b[32], b[34], b[36] = op.layer(), op.code(), container, 6, 24, 24
		return b
	}
	d := pluggedDecoder(t)
	if err := d.Decode(&Record{vectors: append(vectorIn(1, opUndo), vectorIn(3, layerRow<<8|insertPiece)...)}, false); err != nil {
		t.Fatal(err)
	}
	if open := d.open[keyOf(1, 0, 0)]; open == nil || !open.rows.IsVoid(0) {
		t.Error("the row was passed over")
	}
}
