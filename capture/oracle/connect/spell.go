package connect

import (
	"slices"
	"strconv"
	"strings"

	"redoline/pkg/table"
)

// Identifier quotes a name for SQL. Oracle allows no double quote in a name, so
// one that has it gives a statement that fails.
func Identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Table is [Identifier] for a name with its schema.
func Table(name table.Name) string { return Identifier(name.Schema) + "." + Identifier(name.Table) }

// Literal quotes text for SQL, where a bind cannot be used.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// MaxInList is Oracle's limit on the length of an IN list.
const MaxInList = 1000

// OneOf spells the condition that a column holds one of any number of ids.
func OneOf(column string, ids []uint32) string {
	if len(ids) == 0 {
		return "(1 = 0)"
	}
	var lists []string
	for some := range slices.Chunk(ids, MaxInList) {
		list := []byte(column + " IN (")
		for _, id := range some {
			list = append(strconv.AppendUint(list, uint64(id), 10), ',')
		}
		lists = append(lists, string(list[:len(list)-1])+")")
	}
	return "(" + strings.Join(lists, " OR ") + ")"
}
