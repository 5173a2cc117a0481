package workload

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/engine"
	"redoline/e2e/orasim/record"
	"redoline/e2e/orasim/redolog"
)

// output is a buffered file whose first error is reported when it is flushed.
type output struct{ *bufio.Writer }

func (o *output) write(b []byte) { _, _ = o.Write(b) }

func writeFile(path string, fill func(*output) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := &output{bufio.NewWriterSize(file, 1<<20)}
	return errors.Join(fill(out), out.Flush(), file.Close())
}

var opNames = map[redolog.Statement]string{redolog.Insert: "insert", redolog.Update: "update", redolog.Delete: "delete"}

func recordLine(commit engine.Commit, c engine.Change) record.Line {
	image := func(values engine.Values) []record.Column {
		if values == nil {
			return nil
		}
		columns := make([]record.Column, len(c.Logged))
		for i, position := range c.Logged {
			columns[i] = record.Column{Position: position, Stored: values[position-1].Stored}
		}
		return columns
	}
	return record.Line{
		XID:       commit.XID.String(),
		CommitSCN: uint64(commit.SCN),
		Op:        opNames[c.Statement],
		Object:    c.Segment.Object,
		RowID:     datum.RowID(c.Segment.DataObject, c.Head.Block, c.Head.Slot).Text,
		Before:    image(c.Before),
		After:     image(c.After),
	}
}

// WriteState writes the committed rows of each table to dir/SCHEMA.TABLE.csv,
// for PostgreSQL's COPY with (FORMAT csv, HEADER).
func WriteState(db *engine.Database, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, t := range db.Tables() {
		if t.Dropped {
			continue
		}
		err := writeFile(filepath.Join(dir, t.String()+".csv"), func(out *output) error {
			var header engine.Values
			for _, column := range t.Columns {
				header = append(header, datum.Varchar(column.Name))
			}
			out.write(appendCSV(out.AvailableBuffer(), t.Columns, header))
			for values := range t.Committed() {
				out.write(appendCSV(out.AvailableBuffer(), t.Columns, values))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func appendCSV(b []byte, columns []engine.Column, values engine.Values) []byte {
	separator := ""
	for i, v := range values {
		if columns[i].Guard || columns[i].Unused {
			continue
		}
		b, separator = append(b, separator...), ","
		// Unquoted, a lone \. would end the data.
		if strings.ContainsAny(v.Text, "\",\r\n") || v.Text == `\.` {
			b = append(b, `"`+strings.ReplaceAll(v.Text, `"`, `""`)+`"`...)
		} else {
			b = append(b, v.Text...)
		}
	}
	return append(b, '\n')
}

type dictionary struct {
	Version              int               `json:"version"`
	DatabaseID           uint32            `json:"database_id"`
	Container            uint16            `json:"container"`
	Threads              []int             `json:"threads"`
	CharacterSet         string            `json:"character_set"`
	NationalCharacterSet string            `json:"national_character_set"`
	TimeZone             string            `json:"time_zone"`
	Tables               []dictionaryTable `json:"tables"`
}

type dictionaryTable struct {
	Schema      string                 `json:"schema"`
	Name        string                 `json:"name"`
	Object      uint32                 `json:"object"`
	DataObject  uint32                 `json:"data_object"`
	Key         []string               `json:"key,omitempty"`
	ForeignKeys []dictionaryForeignKey `json:"foreign_keys,omitempty"`
	Columns     []dictionaryColumn     `json:"columns"`
}

type dictionaryForeignKey struct {
	Columns    []string         `json:"columns"`
	References dictionaryParent `json:"references"`
}

type dictionaryParent struct {
	Schema  string   `json:"schema"`
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
}

type dictionaryColumn struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	NotNull bool   `json:"not_null,omitempty"`
}

// WriteDictionary writes the file that lets a reader make sense of the logs.
func WriteDictionary(db *engine.Database, path string) error {
	config := db.Config()
	d := dictionary{
		Version: 1, DatabaseID: config.DatabaseID, Container: config.Container,
		CharacterSet: "AL32UTF8", NationalCharacterSet: "AL16UTF16", TimeZone: "+00:00",
	}
	for thread := range config.Threads {
		d.Threads = append(d.Threads, thread+1)
	}
	for _, t := range db.Tables() {
		table := dictionaryTable{Schema: t.Schema, Name: t.Name, Object: t.Segment.Object, DataObject: t.Segment.DataObject, Key: t.Key}
		for _, fk := range t.ForeignKeys {
			parent := dictionaryParent{fk.Parent.Schema, fk.Parent.Name, fk.Parent.Key}
			table.ForeignKeys = append(table.ForeignKeys, dictionaryForeignKey{fk.Columns, parent})
		}
		for _, column := range t.Columns {
			table.Columns = append(table.Columns, dictionaryColumn{column.Name, column.Type, column.NotNull})
		}
		d.Tables = append(d.Tables, table)
	}
	return writeFile(path, func(out *output) error {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(d)
	})
}
