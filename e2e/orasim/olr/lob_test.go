package olr_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/engine"
	"redoline/e2e/orasim/olr"
	"redoline/e2e/orasim/redolog"
)

// lobRow is an image of the table T, with its BLOB in hexadecimal.
type lobRow struct{ C, N, B string }

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestOpenLogReplicatorReadsTheSimulatorsLOBs(t *testing.T) {
	binary := os.Getenv("OLR_BIN")
	if binary == "" {
		t.Skip("OLR_BIN does not name OpenLogReplicator's binary")
	}
	for _, secure := range []bool{false, true} {
		for _, big := range []bool{false, true} {
			t.Run(fmt.Sprintf("securefile=%t,big-endian=%t", secure, big), func(t *testing.T) {
				db, err := engine.Open(redolog.Config{Dir: readableDir(t), BigEndian: big, UndoBlockSize: 32768})
				check(t, err)
				table := createLOBTable(t, db, secure)
				want := writeLOBs(t, db.Connect(), table)
				check(t, db.Close())
				got := readLOBs(t, binary, db, table)
				if len(got) != len(want) {
					t.Fatalf("got %d changes, want %d", len(got), len(want))
				}
				for i := range want {
					if g, w := got[i], want[i]; g != w {
						t.Errorf("change %d differs: got the lengths %d, %d and %d, want %d, %d and %d", i, len(g.C), len(g.N), len(g.B), len(w.C), len(w.N), len(w.B))
					}
				}
			})
		}
	}
}

func createLOBTable(t *testing.T, db *engine.Database, secure bool) *engine.Table {
	def := engine.Definition{Schema: "APP", Name: "T", Key: []string{"ID"}, Columns: []engine.Column{{Name: "ID", Type: "NUMBER"}}}
	for _, kind := range []string{"CLOB", "NCLOB", "BLOB"} {
		lob := db.NewLOBColumn(kind != "BLOB")
		lob.SecureFile = secure
		def.Columns = append(def.Columns, engine.Column{Name: kind[:1], Type: kind, LOB: lob})
	}
	table, err := db.CreateTable(def)
	check(t, err)
	return table
}

// writeLOBs inserts values of each size, and then overwrites them.
func writeLOBs(t *testing.T, s *engine.Session, table *engine.Table) (written []lobRow) {
	// The sizes lie on both sides of the row's limit, a page's, and that of the pages in a locator.
	for id, size := range []int{1, 200, 1900, 3964, 3965, 8060, 8132, 8133, 97584, 97585, 2_200_000} {
		var row *engine.Row
		for _, word := range []string{"ż😀", "é"} {
			var counted strings.Builder
			for n := 0; counted.Len() < size; n++ {
				fmt.Fprint(&counted, n+len(word), " ")
			}
			text := counted.String()[:size]
			values := engine.Values{datum.Int(int64(id)), engine.Content(word + text[:size/2]), engine.Content(text[:size/3] + word), engine.Content(text)}
			var err error
			if row == nil {
				row, err = s.Insert(table, values)
			} else {
				err = s.Update(row, engine.Assignment{Column: 1, Value: values[1]}, engine.Assignment{Column: 2, Value: values[2]}, engine.Assignment{Column: 3, Value: values[3]})
			}
			check(t, err, s.Commit())
			written = append(written, lobRow{values[1].Text, values[2].Text, hex.EncodeToString([]byte(text))})
		}
	}
	return written
}

// readLOBs returns what each transaction leaves in its row.
func readLOBs(t *testing.T, binary string, db *engine.Database, table *engine.Table) (rows []lobRow) {
	work := readableDir(t)
	cmd, output, err := olr.Command(t.Context(), binary, db.Config().Dir, work)
	check(t, err)
	config, err := os.ReadFile(filepath.Join(work, "config.json"))
	scn := db.Config().StartSCN
	withSchema := strings.NewReplacer(`"flags": 10`, `"flags": 8, "filter": {"table": [{"owner": "APP", "table": "T"}]}`,
		`"type": "batch",`, fmt.Sprintf(`"type": "batch", "start-scn": %d,`, scn)).Replace(string(config))
	check(t, err, os.WriteFile(filepath.Join(work, "config.json"), []byte(withSchema), 0o644),
		os.WriteFile(filepath.Join(work, "state", fmt.Sprintf("ORASIM-chkpt-%d.json", scn)), []byte(checkpoint(db, table)), 0o644))
	messages, err := cmd.CombinedOutput()
	if err != nil || strings.Contains(string(messages), " ERROR ") {
		t.Fatalf("%v\n%s", err, messages)
	}
	file, err := os.Open(output)
	check(t, err)
	defer file.Close()
	for decoder, xid := json.NewDecoder(file), ""; decoder.More(); {
		var message struct {
			XID     string
			Payload []struct{ After json.RawMessage }
		}
		check(t, decoder.Decode(&message))
		for _, p := range message.Payload {
			if p.After == nil {
				continue
			} else if message.XID != xid {
				rows, xid = append(rows, lobRow{}), message.XID
			}
			check(t, json.Unmarshal(p.After, &rows[len(rows)-1]))
		}
	}
	return rows
}

// checkpoint returns the state file from which OpenLogReplicator takes its dictionary.
func checkpoint(db *engine.Database, table *engine.Table) string {
	lists, count := map[string][]string{}, uint16(0)
	add := func(list, format string, args ...uint32) {
		count++
		for _, n := range args {
			format = strings.Replace(format, "#", fmt.Sprint(n), 1)
		}
		lists[list] = append(lists[list], fmt.Sprintf(`{"row-id": %q, %s}`, datum.RowID(2, 100, count).Text, format))
	}
	object := func(s redolog.Segment, name string, kind uint32) {
		add("obj", `"owner": 106, "obj": #, "data-obj": #, "name": "`+name+`", "type": #, "flags": [0, 0], "single": 0`, s.Object, s.DataObject, kind)
	}
	id := table.Segment.Object
	object(table.Segment, "T", 2)
	add("user", `"user": 106, "name": "APP", "spare1": [0, 0], "single": 0`)
	add("ts", `"ts": 6, "name": "USERS", "block-size": 8192`)
	add("tab", `"obj": #, "data-obj": #, "ts": 6, "clu-cols": 0, "flags": [0, 0], "property": [0, 0]`, id, table.Segment.DataObject)
	for i, c := range table.Columns {
		n, kind := uint32(i+1), map[string][3]uint32{"NUMBER": {2}, "CLOB": {112, 1, 873}, "NCLOB": {112, 2, 2000}, "BLOB": {113}}[c.Type]
		add("col", `"obj": #, "col": #, "seg-col": #, "int-col": #, "name": "`+c.Name+`", "type": #, "length": 4000, "precision": -1, "scale": -1,
			"charset-form": #, "charset-id": #, "null": 0, "property": [0, 0]`, id, n, n, n, kind[0], kind[1], kind[2])
		if c.LOB != nil {
			add("lob", `"obj": #, "col": #, "int-col": #, "l-obj": #, "ts": 6`, id, n, n, c.LOB.Data.Object)
			object(c.LOB.Data, fmt.Sprintf("SYS_LOB%010dC%05d$$", id, n), 21)
			object(c.LOB.Index, fmt.Sprintf("SYS_IL%010dC%05d$$", id, n), 1)
		}
	}
	config, order := db.Config(), map[bool]int{true: 1}
	text := fmt.Sprintf(`{"database": "ORASIM", "scn": %[1]d, "schema-scn": %[1]d, "resetlogs": %d, "activation": %d, "big-endian": %d, "time": 0, "seq": 0, "offset": 0,
		"context": "ORASIM", "con-id": 0, "con-name": "", "db-timezone": "+00:00", "db-recovery-file-dest": "", "db-block-checksum": "TYPICAL",
		"log-archive-dest": "", "log-archive-format": "arch%%t_%%s_%%r.dbf", "nls-character-set": "AL32UTF8", "nls-nchar-character-set": "AL16UTF16",
		"supp-log-db-primary": 1, "supp-log-db-all": 0, "incarnations": [], "online-redo": [], "users": ["APP"], "xdb-ttset": []`,
		config.StartSCN, db.Logs()[0].Resetlogs, config.DatabaseID+1, order[config.BigEndian])
	for list := range strings.FieldsSeq("ccol cdef col deferredstg ecol lob lob-comp-part lob-frag obj tab tabcompart tabpart tabsubpart ts user") {
		text += fmt.Sprintf(`, "sys-%s": [%s]`, list, strings.Join(lists[list], ", "))
	}
	return text + "}"
}
