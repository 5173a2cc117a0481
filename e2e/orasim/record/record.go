// Package record is the line format in which committed row changes are compared.
//
// A change has exactly one spelling, so two records agree only if their bytes do.
package record

import (
	"encoding/hex"
	"strconv"
)

// Column is stored bytes, empty for NULL, and their position from 1.
type Column struct {
	Position int
	Stored   string
}

// Line is one committed row change.
type Line struct {
	XID       string
	CommitSCN uint64
	// Op is "insert", "update" or "delete".
	Op     string
	Object uint32
	RowID  string
	// Before and After are in order of position. Each is nil if the operation
	// has no such image.
	Before, After []Column
}

// Append appends the line as JSON, with its newline.
func (l Line) Append(b []byte) []byte {
	b = append(append(b, `{"xid":"`...), l.XID...)
	b = strconv.AppendUint(append(b, `","commit_scn":`...), l.CommitSCN, 10)
	b = append(append(b, `,"op":"`...), l.Op...)
	b = strconv.AppendUint(append(b, `","object":`...), uint64(l.Object), 10)
	b = append(append(b, `,"rowid":"`...), l.RowID...)
	b = appendImage(append(b, `","before":`...), l.Before)
	b = appendImage(append(b, `,"after":`...), l.After)
	return append(b, "}\n"...)
}

func appendImage(b []byte, image []Column) []byte {
	if image == nil {
		return append(b, "null"...)
	}
	b = append(b, '{')
	for i, column := range image {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(append(b, '"'), int64(column.Position), 10)
		if column.Stored == "" {
			b = append(b, `":null`...)
		} else {
			b = append(hex.AppendEncode(append(b, `":"`...), []byte(column.Stored)), '"')
		}
	}
	return append(b, '}')
}
