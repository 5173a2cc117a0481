package e2e_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"redoline/e2e/corpus"
)

// sampleSchema is one of Oracle's sample schemas, as the corpus describes it.
type sampleSchema struct {
	Schema    string
	Tables    []sampleTable
	Sequences []struct {
		Name        string
		StartWith   int `json:"start_with"`
		IncrementBy int `json:"increment_by"`
	}
}

type sampleTable struct {
	Name           string
	IndexOrganized bool `json:"index_organized"`
	Columns        []struct {
		Name, Type, Identity string
		Nullable             bool
	}
	PrimaryKey  sampleKey   `json:"primary_key"`
	UniqueKeys  []sampleKey `json:"unique_keys"`
	ForeignKeys []sampleKey `json:"foreign_keys"`
	Indexes     []sampleKey
	Checks      []struct{ Name, Condition string }
	RowCount    int `json:"row_count"`
}

type sampleKey struct {
	Name     string
	Columns  []string
	RefTable string `json:"ref_table"`
}

func (k sampleKey) list() string { return strings.Join(k.Columns, ", ") }

// sampleIdentityStart lies past the samples' rows, as after their own scripts.
const sampleIdentityStart = 5000

func readSample(t *testing.T, name string) (s sampleSchema) {
	must(t, json.Unmarshal([]byte(readFile(t, corpus.Path(t, "schemas", name, "schema.json"))), &s))
	return s
}

// script creates the schema, with its rows if they are wanted.
func (s sampleSchema) script(t *testing.T, withRows bool) string {
	var sql, foreignKeys strings.Builder
	fmt.Fprintf(&sql, "CREATE USER %s IDENTIFIED BY sample;\n", s.Schema)
	for _, q := range s.Sequences {
		fmt.Fprintf(&sql, "CREATE SEQUENCE %s.%s START WITH %d INCREMENT BY %d;\n", s.Schema, q.Name, q.StartWith, q.IncrementBy)
	}
	for _, table := range s.Tables {
		name := s.Schema + "." + table.Name
		fmt.Fprintf(&sql, "CREATE TABLE %s %s;\n", name, table.definition())
		for _, x := range table.Indexes {
			if x.Name != table.PrimaryKey.Name {
				fmt.Fprintf(&sql, "CREATE INDEX %s.%s ON %s (%s);\n", s.Schema, x.Name, name, x.list())
			}
		}
		if withRows {
			sql.WriteString(table.inserts(t, s.Schema))
		}
		for _, k := range table.ForeignKeys {
			fmt.Fprintf(&foreignKeys, "ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s.%s;\n", name, k.Name, k.list(), s.Schema, k.RefTable)
		}
	}
	return sql.String() + foreignKeys.String()
}

func (s sampleTable) definition() string {
	var parts []string
	for _, c := range s.Columns {
		part := c.Name + " " + c.Type
		if c.Identity != "" {
			part += fmt.Sprintf(" GENERATED %s AS IDENTITY (START WITH %d)", c.Identity, sampleIdentityStart)
		} else if !c.Nullable {
			part += " NOT NULL"
		}
		parts = append(parts, part)
	}
	parts = append(parts, fmt.Sprintf("CONSTRAINT %s PRIMARY KEY (%s)", s.PrimaryKey.Name, s.PrimaryKey.list()))
	for _, k := range s.UniqueKeys {
		parts = append(parts, fmt.Sprintf("CONSTRAINT %s UNIQUE (%s)", k.Name, k.list()))
	}
	for _, c := range s.Checks {
		// The simulator has no IS JSON.
		if !strings.HasSuffix(c.Condition, "is json") {
			parts = append(parts, fmt.Sprintf("CONSTRAINT %s CHECK (%s)", c.Name, c.Condition))
		}
	}
	definition := "(" + strings.Join(parts, ", ") + ")"
	if s.IndexOrganized {
		definition += " ORGANIZATION INDEX"
	}
	return definition
}

// rows returns the table's values in the order of its columns.
func (s sampleTable) rows(t *testing.T, schema string) (rows [][]*string) {
	for line := range strings.Lines(readFile(t, corpus.Path(t, "schemas", strings.ToLower(schema), strings.ToLower(s.Name)+".jsonl"))) {
		var byName map[string]*string
		must(t, json.Unmarshal([]byte(line), &byName))
		row := make([]*string, len(s.Columns))
		for i, c := range s.Columns {
			row[i] = byName[c.Name]
		}
		rows = append(rows, row)
	}
	return rows
}

func (s sampleTable) inserts(t *testing.T, schema string) string {
	var sql strings.Builder
	for _, row := range s.rows(t, schema) {
		values := make([]string, len(row))
		for i, v := range row {
			values[i] = sampleValue(s.Columns[i].Type, v)
		}
		fmt.Fprintf(&sql, "INSERT INTO %s.%s VALUES (%s);\n", schema, s.Name, strings.Join(values, ", "))
	}
	return sql.String() + "COMMIT;\n"
}

func sampleValue(oracleType string, v *string) string {
	if v == nil {
		return "NULL"
	}
	text := "'" + strings.ReplaceAll(*v, "'", "''") + "'"
	switch oracleType {
	case "DATE", "TIMESTAMP":
		return "TIMESTAMP " + text
	case "BLOB":
		return "HEXTORAW(" + text + ")"
	}
	return text
}

// equalsSample lets PostgreSQL parse the corpus, so neither the simulator nor a codec is the judge.
func (r *route) equalsSample(schema string, s sampleTable) {
	r.Helper()
	var rows []map[string]*string
	for _, row := range s.rows(r.T, schema) {
		byName := map[string]*string{}
		for i, c := range s.Columns {
			if c.Type == "BLOB" && row[i] != nil {
				row[i] = new(`\x` + *row[i])
			}
			// Oracle rounds half a microsecond up, and PostgreSQL to even.
			if c.Type == "TIMESTAMP" && row[i] != nil && strings.Contains(*row[i], ".") {
				row[i] = new(*row[i] + "1")
			}
			byName[strings.ToLower(c.Name)] = row[i]
		}
		rows = append(rows, byName)
	}
	text, err := json.Marshal(rows)
	must(r, err)
	name := schema + "." + s.Name
	r.exec(fmt.Sprintf("CREATE TABLE public.%s AS SELECT * FROM json_populate_recordset(NULL::%s, $json$%s$json$)", s.Name, name, text))
	r.expect(fmt.Sprintf("SELECT count(*), (SELECT count(*) FROM (TABLE public.%s EXCEPT ALL TABLE %s) missing) FROM %[2]s", s.Name, name), fmt.Sprint(s.RowCount, "|0"))
}

// hasParts checks every key, index and foreign key by its name and definition.
func (r *route) hasParts(schema string, s sampleTable) {
	r.Helper()
	want := []string{fmt.Sprintf("%s primary key (%s)", s.PrimaryKey.Name, s.PrimaryKey.list())}
	for _, k := range s.UniqueKeys {
		want = append(want, fmt.Sprintf("%s unique (%s)", k.Name, k.list()))
	}
	for _, k := range s.ForeignKeys {
		want = append(want, fmt.Sprintf("%s foreign key (%s) references %s.%s", k.Name, k.list(), schema, k.RefTable))
	}
	for _, x := range s.Indexes {
		want = append(want, fmt.Sprintf("%s on %s.%s using btree (%s)", x.Name, schema, s.Name, x.list()))
	}
	got, err := r.query(fmt.Sprintf(`SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = '%s.%s'::regclass AND convalidated
		UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = '%[1]s.%[2]s'::regclass AND indisvalid`, schema, s.Name))
	must(r, err)
	for _, part := range want {
		if !strings.Contains(strings.ToLower(got), strings.ToLower(part)) {
			r.Errorf("%s lacks %s; it has:\n%s", s.Name, part, got)
		}
	}
}
