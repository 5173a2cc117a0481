package logminer

import (
	"redoline/capture/oracle/catalog"
	"redoline/capture/oracle/database"
)

// Query returns a window's query. Its binds are two sequences, the first again, and a block.
func Query(c *catalog.Catalog) string {
	sql, _ := (&window{files: make([]file, 1), filter: newObjects(c, database.Container{}, nil).filter()}).query(false)
	return sql
}
