package ddl

import (
	"slices"
	"strings"
)

// columnSpec is a column as CREATE TABLE, ADD or MODIFY spells it.
type columnSpec struct {
	name, dataType     string
	initial            cursor // the default, if hasDefault
	hasDefault         bool
	virtual, identity  bool
	visible, invisible bool
	nullable           bool // it says NULL
	constraints        []constraint
}

// hasNotNull reports whether the definition has a NOT NULL in this state.
func (s *columnSpec) hasNotNull(disabled bool) bool {
	return slices.ContainsFunc(s.constraints, func(k constraint) bool { return k.kind == notNullConstraint && k.disabled == disabled })
}

var (
	// typeWords can continue the name of a type.
	typeWords = strings.Fields("PRECISION VARYING CHAR CHARACTER VARCHAR RAW WITH LOCAL TIME ZONE YEAR MONTH DAY SECOND TO")
	// columnOptions can follow a column's name, type or default.
	columnOptions = slices.Concat(constraintStarts, strings.Fields(
		"NULL DEFAULT GENERATED AS VISIBLE INVISIBLE SORT COLLATE ENCRYPT DECRYPT ANNOTATIONS ADD MODIFY DROP ENABLE DISABLE"), []string{"LOB ("})
)

func (e *edit) readColumn(c *cursor) columnSpec {
	// These start other clauses, or are reserved.
	e.expect(!c.at("COLUMN", "PERIOD FOR", "SCOPE FOR", "REF (", "NESTED TABLE", "PARTITION", "SUBPARTITION", "CLUSTERING", "VARRAY", "OPAQUE TYPE"))
	s := columnSpec{name: c.name()}
	e.expect(s.name != "")
	if !c.at(columnOptions...) {
		s.dataType = readType(c)
	}
	for more := true; more && !e.lost; {
		more = e.readOption(c, &s)
	}
	return s
}

func readType(c *cursor) string {
	name := c.qualified()
	parts := []string{strings.TrimPrefix(name.String(), ".")}
	for name.Table != "" {
		if inner, ok := c.group(); ok {
			parts = append(parts, "("+strings.ToUpper(inner.source())+")")
		} else if c.at(typeWords...) {
			parts = append(parts, " "+c.name())
		} else {
			break
		}
	}
	return strings.Join(parts, "")
}

func (e *edit) readOption(c *cursor, s *columnSpec) bool {
	impliedNotNull := constraint{kind: notNullConstraint, columns: []string{s.name}}
	switch {
	case c.accept("DEFAULT"):
		if c.accept("ON NULL") {
			c.accept("FOR INSERT ONLY", "FOR INSERT AND UPDATE")
			s.constraints = append(s.constraints, impliedNotNull)
		}
		start := *c
		c.next()
		c.until(columnOptions...)
		s.initial, s.hasDefault = c.since(start), true
	case c.accept("GENERATED ALWAYS AS (", "AS ("):
		s.virtual = true
		c.accept("VIRTUAL")
		c.accept("BY USER FOR STATISTICS")
	case c.at("GENERATED"):
		s.identity = e.expect(c.seek("AS IDENTITY"))
		c.accept("(")
		for c.accept(sequenceWords...) || c.peek().kind == number && c.next().kind == number {
			c.accept("-")
		}
		s.constraints = append(s.constraints, impliedNotNull)
	case c.accept("VISIBLE"):
		s.visible = true
	case c.accept("INVISIBLE"):
		s.invisible = true
	case c.accept("NULL"):
		s.nullable = true
		c.accept("ENABLE")
	case c.accept("COLLATE"):
		c.name()
	case c.accept("SORT", "ANNOTATIONS (", "DROP IDENTITY"):
	case c.at("ENCRYPT", "DECRYPT"):
		e.lose("the encryption of column " + s.name + " was set or changed")
	case c.at(constraintStarts...):
		s.constraints = append(s.constraints, e.readConstraint(c, s.name))
	default:
		return false
	}
	return true
}

var sequenceWords = strings.Fields(
	"START WITH LIMIT VALUE INCREMENT BY MINVALUE MAXVALUE NOMINVALUE NOMAXVALUE CACHE NOCACHE CYCLE NOCYCLE ORDER NOORDER KEEP NOKEEP SCALE NOSCALE EXTEND NOEXTEND")
