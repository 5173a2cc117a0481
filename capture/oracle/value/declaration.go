package value

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"redoline/pkg/table"
)

// declaration is a type split into its words and its numbers.
type declaration struct {
	// shape is the type in upper case, with "#" for each number and a blank only
	// between two words: "INTERVAL DAY(#)TO SECOND", "VARCHAR2(#CHAR)".
	shape   string
	numbers []int
}

var token = regexp.MustCompile(`([A-Z][A-Z0-9_.]*)|(-?[0-9]{1,9})|\S`)

func parseDeclaration(text string) declaration {
	var d declaration
	var shape strings.Builder
	afterWord := false
	for _, match := range token.FindAllStringSubmatch(strings.ToUpper(text), -1) {
		word, number := match[1], match[2]
		switch n, err := strconv.Atoi(number); {
		case err == nil:
			d.numbers = append(d.numbers, n)
			shape.WriteByte('#')
		case match[0] == "#":
			return declaration{}
		case word != "" && afterWord:
			shape.WriteString(" " + word)
		default:
			shape.WriteString(match[0])
		}
		afterWord = word != ""
	}
	d.shape = shape.String()
	return d
}

// number returns the i-th number, or otherwise if there are fewer.
func (d declaration) number(i, otherwise int) int {
	if i < len(d.numbers) {
		return d.numbers[i]
	}
	return otherwise
}

// checkRange refuses a number of a declaration that Oracle would refuse.
func checkRange(what string, n, lowest, highest int) error {
	if n < lowest || n > highest {
		return fmt.Errorf("the %s must be from %d to %d", what, lowest, highest)
	}
	return nil
}

var errUnknownType = errors.New("not a supported type; these are: NUMBER, FLOAT, BINARY_FLOAT, BINARY_DOUBLE, " +
	"DATE, TIMESTAMP [WITH [LOCAL] TIME ZONE], INTERVAL YEAR TO MONTH, INTERVAL DAY TO SECOND, " +
	"CHAR, NCHAR, VARCHAR2, NVARCHAR2, LONG, RAW, LONG RAW, ROWID, UROWID, BOOLEAN, " +
	"CLOB, NCLOB, BLOB, XMLTYPE, JSON, and their ANSI names")

func (db *Database) column(d declaration) (*Column, error) {
	switch d.shape {
	case "NUMBER", "NUMBER(*)", "FLOAT", "REAL", "DOUBLE PRECISION":
		return plainNumberColumn(), nil
	case "FLOAT(#)":
		return plainNumberColumn(), checkRange("precision", d.numbers[0], 1, 126)
	case "NUMBER(*,#)", "DECIMAL(*,#)", "DEC(*,#)", "NUMERIC(*,#)",
		"INTEGER", "INT", "SMALLINT", "DECIMAL", "DEC", "NUMERIC":
		return scaledNumberColumn(d.number(0, 0))
	case "NUMBER(#)", "DECIMAL(#)", "DEC(#)", "NUMERIC(#)",
		"NUMBER(#,#)", "DECIMAL(#,#)", "DEC(#,#)", "NUMERIC(#,#)":
		return fixedNumberColumn(d.numbers[0], d.number(1, 0))
	case "BINARY_FLOAT":
		return newColumn(BinaryFloat, table.Type{Kind: table.Float32}, appendBinaryFloat), nil
	case "BINARY_DOUBLE":
		return newColumn(BinaryDouble, table.Type{Kind: table.Float64}, appendBinaryDouble), nil
	case "BOOLEAN", "BOOL":
		return newColumn(Boolean, table.Type{Kind: table.Boolean}, appendBoolean), nil

	case "DATE":
		return newColumn(Date, dateType, appendDate), nil
	case "TIMESTAMP", "TIMESTAMP(#)":
		return db.timestampColumn(table.Timestamp, d.number(0, defaultFractionDigits))
	case "TIMESTAMP WITH TIME ZONE", "TIMESTAMP(#)WITH TIME ZONE":
		return db.timestampColumn(table.ZonedInstant, d.number(0, defaultFractionDigits))
	case "TIMESTAMP WITH LOCAL TIME ZONE", "TIMESTAMP(#)WITH LOCAL TIME ZONE":
		return db.timestampColumn(table.Instant, d.number(0, defaultFractionDigits))

	// People leave an interval's precisions out whatever they are. The topics
	// carry any, so only those that are written are enforced.
	case "INTERVAL YEAR TO MONTH", "INTERVAL YEAR(#)TO MONTH":
		return yearToMonthColumn(d.number(0, maxFieldDigits))
	case "INTERVAL DAY TO SECOND", "INTERVAL DAY(#)TO SECOND", "INTERVAL DAY(#)TO SECOND(#)":
		return dayToSecondColumn(d.number(0, maxFieldDigits), d.number(1, maxFieldDigits))
	case "INTERVAL DAY TO SECOND(#)":
		return dayToSecondColumn(maxFieldDigits, d.numbers[0])

	case "RAW", "LONG RAW":
		return newColumn(Raw, table.Type{Kind: table.Bytes}, appendBytes), nil
	case "RAW(#)":
		return rawColumn(d.numbers[0])
	case "ROWID":
		return newColumn(RowID, table.Type{Kind: table.Text}, appendStoredRowID), nil
	case "UROWID", "UROWID(#)":
		return newColumn(UniversalRowID, table.Type{Kind: table.Text}, appendUniversalRowID), checkRange("length", d.number(0, 1), 1, maxInlineText)
	case "LONG", "LONG VARCHAR":
		return longColumn(db.charset), nil
	case "CLOB":
		return textLOBColumn(db.charset), nil
	case "NCLOB":
		return textLOBColumn(db.national), nil
	case "XMLTYPE", "SYS.XMLTYPE", "JSON":
		return apartColumn(Document, table.Text, longColumn(db.charset).decode, nil), nil
	case "BLOB":
		return apartColumn(LOB, table.Bytes, appendBytes, appendBytes), nil
	}
	return db.characterColumn(d)
}

// characterColumn handles the types that are a name and perhaps a length.
func (db *Database) characterColumn(d declaration) (*Column, error) {
	name, _, _ := strings.Cut(d.shape, "(")
	var unit lengthUnit
	switch d.shape[len(name):] {
	case "", "(#)", "(#CHAR)":
		// With no unit the session's NLS_LENGTH_SEMANTICS chose one. A limit on
		// characters holds either way.
		unit = inCharacters
	case "(#BYTE)":
		unit = inBytes
	default:
		return nil, errUnknownType
	}
	switch name {
	case "CHAR", "CHARACTER":
		return charColumn(db.charset, d.number(0, 1), unit)
	case "VARCHAR2", "VARCHAR", "CHAR VARYING", "CHARACTER VARYING":
		return varcharColumn(db.charset, d.number(0, anyLength), unit)
	}
	if unit == inBytes {
		return nil, errUnknownType
	}
	switch name {
	case "NCHAR", "NATIONAL CHAR", "NATIONAL CHARACTER":
		return asNational(charColumn(db.national, d.number(0, 1), unit))
	case "NVARCHAR2", "NCHAR VARYING", "NATIONAL CHAR VARYING", "NATIONAL CHARACTER VARYING":
		return asNational(varcharColumn(db.national, d.number(0, anyLength), unit))
	}
	return nil, errUnknownType
}

func asNational(c *Column, err error) (*Column, error) {
	c.Class = NationalText
	return c, err
}
