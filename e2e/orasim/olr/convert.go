package olr

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"redoline/e2e/orasim/record"
)

type message struct {
	XID       string `json:"xid"`
	CommitSCN uint64 `json:"e_scn"`
	Payload   []struct {
		Op     string `json:"op"`
		Schema struct {
			Object uint32 `json:"obj"`
		} `json:"schema"`
		RowID  string `json:"rid"`
		Before image  `json:"before"`
		After  image  `json:"after"`
	} `json:"payload"`
}

// image is columns in order of position.
type image []record.Column

// UnmarshalJSON reads an object of hex values named COL_0, COL_1 and so on.
func (im *image) UnmarshalJSON(b []byte) error {
	var named map[string]string
	if err := json.Unmarshal(b, &named); err != nil {
		return err
	}
	*im = make(image, 0, len(named))
	for name, text := range named {
		index, nameErr := strconv.Atoi(strings.TrimPrefix(name, "COL_"))
		stored, hexErr := hex.DecodeString(text)
		if err := errors.Join(nameErr, hexErr); err != nil {
			return fmt.Errorf("column %s: %w", name, err)
		}
		*im = append(*im, record.Column{Position: index + 1, Stored: string(stored)})
	}
	slices.SortFunc(*im, func(a, b record.Column) int { return a.Position - b.Position })
	return nil
}

var opNames = map[string]string{"c": "insert", "u": "update", "d": "delete"}

// Convert turns the output of Command into record lines.
func Convert(r io.Reader, w io.Writer) error {
	var b []byte
	for decoder := json.NewDecoder(r); decoder.More(); {
		var m message
		if err := decoder.Decode(&m); err != nil {
			return fmt.Errorf("read OpenLogReplicator's output: %w", err)
		}
		for _, p := range m.Payload {
			op, isRow := opNames[p.Op]
			if !isRow {
				continue
			}
			line := record.Line{XID: m.XID, CommitSCN: m.CommitSCN, Op: op, Object: p.Schema.Object, RowID: p.RowID, Before: p.Before, After: p.After}
			b = line.Append(b[:0])
			if _, err := w.Write(b); err != nil {
				return err
			}
		}
	}
	return nil
}
