package server

import (
	"redoline/e2e/orasim/engine"
	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/sqltext"
	"redoline/e2e/orasim/statement"
)

// holdLocators ties the LOB variables of a SELECT INTO FOR UPDATE to its row.
func (s *session) holdLocators(sel *sqltext.Select, row *engine.Row) {
	t := s.Find(sel.From[0].ObjectName, "SELECT")
	for i, item := range sel.Items {
		if item.Expr == nil || item.Expr.Op != sqltext.OpName {
			continue
		}
		if column := t.Position(item.Expr.Name[len(item.Expr.Name)-1]); column >= 0 && t.Columns[column].LOB != nil {
			s.frame.find(sel.Into[i]).locator = &statement.Locator{Row: row, Table: t, Column: column}
		}
	}
}

// editsLOB makes a procedure whose first argument is a locator. Buffer reads an
// argument as content of that LOB.
func editsLOB(parameters string, required int, step func(a arguments, buffer func(i int) string) engine.LOBStep) procedure {
	return procedure{parameters, required, func(a arguments) {
		v := a.frame.find(a.list[0])
		if v == nil || v.locator == nil {
			raise.ORA(22920, "row containing the LOB value is not locked")
		}
		a.beginWriting()
		v.value = a.EditLOB(*v.locator, step(a, func(i int) string { return a.get(i, v.typ.Plain()) }))
	}}
}

// lobProcedures is the package DBMS_LOB.
var lobProcedures = map[string]procedure{
	"WRITE": editsLOB("LOB_LOC AMOUNT OFFSET BUFFER", 4, func(a arguments, buffer func(int) string) engine.LOBStep {
		return engine.LOBStep{Action: engine.WriteLOB, Amount: a.number(1), Offset: a.number(2), Data: buffer(3)}
	}),
	"WRITEAPPEND": editsLOB("LOB_LOC AMOUNT BUFFER", 3, func(a arguments, buffer func(int) string) engine.LOBStep {
		return engine.LOBStep{Action: engine.WriteLOB, Amount: a.number(1), Data: buffer(2)}
	}),
	"TRIM": editsLOB("LOB_LOC NEWLEN", 2, func(a arguments, _ func(int) string) engine.LOBStep {
		return engine.LOBStep{Action: engine.TrimLOB, Amount: a.number(1)}
	}),
	"ERASE": editsLOB("LOB_LOC AMOUNT OFFSET", 3, func(a arguments, _ func(int) string) engine.LOBStep {
		return engine.LOBStep{Action: engine.EraseLOB, Amount: a.number(1), Offset: a.number(2)}
	}),
}
