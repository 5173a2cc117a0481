package logminer

import (
	"redoline/capture/oracle/catalog"
	"redoline/capture/oracle/redo"
)

// This file is all that the reader knows of LOBs, XML and extended strings: a
// change to one is a gap. So is a locator in a row, which no decoder accepts.

// isLOB reports whether a row is a step in the writing of such a value.
func isLOB(r *row) bool {
	switch r.code {
	case 9, 10, 11, 28, 29, // select the locator, write, trim, and two codes of erase
		68, 70, 71, // begin, write and end of XML
		91, 92, 93: // the same of an extended string
		return true
	case codeInsert, codeDelete, codeUpdate:
		return r.dataObject == 0 // The ROWID is a placeholder until the row's LOBs are written.
	}
	return false
}

func lobRow(m *redo.Mined, r *row, table *catalog.Table) error {
	return m.Gap(r.xid, table, "a LOB was written, which Redoline does not decode")
}
