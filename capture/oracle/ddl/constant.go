package ddl

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"redoline/capture/oracle/value"
	"redoline/pkg/table"
	"redoline/schemas"
)

type constantKind uint8

const (
	unknown constantKind = iota // not a constant, or one that depends on the session
	null
	numeric
	characters
	binary
	boolean
	moment
	yearToMonth
	dayToSecond
	emptyLOB
)

// constant is the value of an expression, as [value.Column.Store] takes it.
type constant struct {
	kind  constantKind
	text  string
	clock value.Clock
}

// evaluate knows literals, and the conversions that people write for them.
func evaluate(c cursor) constant {
	k := readConstant(&c)
	if !c.done() {
		return constant{}
	}
	return k
}

func readConstant(c *cursor) constant {
	switch t := c.next(); {
	case t.kind == group:
		return evaluate(cursor{t.inner})
	case t.kind == number:
		return constant{kind: numeric, text: t.text}
	case t.kind == symbol && (t.text == "-" || t.text == "+") && c.peek().kind == number:
		return constant{kind: numeric, text: t.text + c.next().text}
	case t.kind == text && t.text == "", t.kind == word && t.text == "NULL":
		return constant{kind: null}
	case t.kind == text && !strings.ContainsRune(t.text, utf8.RuneError):
		return constant{kind: characters, text: t.text}
	case t.kind != word:
	case t.text == "TRUE" || t.text == "FALSE":
		return constant{kind: boolean, text: t.text}
	case (t.text == "DATE" || t.text == "TIMESTAMP") && c.peek().kind == text:
		return clockConstant(value.ParseClock([]byte(c.next().text)))
	case t.text == "INTERVAL" && c.peek().kind == text:
		return readInterval(c)
	case c.peek().kind == group:
		arguments, _ := c.group()
		return call(t.text, arguments.items())
	}
	return constant{}
}

func clockConstant(clock value.Clock, err error) constant {
	if err != nil {
		return constant{}
	}
	return constant{kind: moment, clock: clock}
}

var gregorian = regexp.MustCompile(`(?i)^\s*(NLS_CALENDAR\s*=\s*GREGORIAN\s*|NLS_DATE_LANGUAGE\s*=\s*(AMERICAN|ENGLISH)\s*)*$`)

func call(function string, arguments []cursor) constant {
	var texts []string
	for i, argument := range arguments {
		k := evaluate(argument)
		if k.kind != characters && (k.kind != numeric || i > 0 || !strings.HasPrefix(function, "NUMTO")) {
			return constant{}
		}
		texts = append(texts, k.text)
	}
	if len(texts) == 3 && gregorian.MatchString(texts[2]) {
		texts = texts[:2]
	}
	switch fmt.Sprint(function, "/", len(texts)) {
	case "EMPTY_CLOB/0", "EMPTY_BLOB/0":
		return constant{kind: emptyLOB}
	case "HEXTORAW/1":
		return constant{kind: binary, text: texts[0]}
	case "TO_YMINTERVAL/1":
		return constant{kind: yearToMonth, text: texts[0]}
	case "TO_DSINTERVAL/1":
		return constant{kind: dayToSecond, text: texts[0]}
	case "NUMTOYMINTERVAL/2", "NUMTODSINTERVAL/2":
		return countOf(texts[0], texts[1])
	case "TO_DATE/2", "TO_TIMESTAMP/2", "TO_TIMESTAMP_TZ/2":
		if k := clockConstant(value.ParseFormatted([]byte(texts[0]), []byte(texts[1]))); k.clock.Zoned == (function == "TO_TIMESTAMP_TZ") {
			return k
		}
	}
	return constant{}
}

func readInterval(c *cursor) constant {
	literal, unit := c.next().text, c.name()
	c.accept("(")
	switch {
	case unit == "YEAR" && c.accept("TO MONTH"):
		return constant{kind: yearToMonth, text: literal}
	case unit == "DAY" && c.accept("TO SECOND"):
		// A precision, 6 if none is given, rounds the fraction.
		if _, fraction, _ := strings.Cut(literal, "."); len(fraction) > 6 || c.accept("(") && fraction != "" {
			return constant{}
		}
		return constant{kind: dayToSecond, text: literal}
	}
	return countOf(literal, unit)
}

// countOf returns a whole number of one unit as an interval.
func countOf(count, unit string) constant {
	n, err := strconv.ParseInt(strings.TrimSpace(count), 10, 32)
	sign := "+"
	if n < 0 {
		sign, n = "-", -n
	}
	months := func(n int64) constant {
		return constant{kind: yearToMonth, text: fmt.Sprintf("%s%d-%d", sign, n/12, n%12)}
	}
	seconds := func(n int64) constant {
		return constant{kind: dayToSecond, text: fmt.Sprintf("%s%d %d:%d:%d", sign, n/86400, n/3600%24, n/60%60, n%60)}
	}
	if err != nil {
		return constant{}
	}
	switch strings.ToUpper(unit) {
	case "YEAR":
		return months(12 * n)
	case "MONTH":
		return months(n)
	case "DAY":
		return seconds(86400 * n)
	case "HOUR":
		return seconds(3600 * n)
	case "MINUTE":
		return seconds(60 * n)
	case "SECOND":
		return seconds(n)
	}
	return constant{}
}

// plainInteger reads the same as a number and as text, under any session's settings.
var plainInteger = regexp.MustCompile(`^(0|-?[1-9][0-9]{0,37})$`)

// converts reports whether k becomes a value of the class in only one way.
func (k constant) converts(to value.Class) bool {
	isNumber := to == value.Number || to == value.BinaryFloat || to == value.BinaryDouble
	switch k.kind {
	case numeric:
		return isNumber || to.IsText() && plainInteger.MatchString(k.text)
	case characters:
		return to.IsText() || to == value.Raw || isNumber && plainInteger.MatchString(k.text)
	case binary:
		return to == value.Raw
	case boolean:
		return to == value.Boolean
	case yearToMonth:
		return to == value.YearToMonth
	case dayToSecond:
		return to == value.DayToSecond
	}
	return false
}

// stored returns the bytes that a column holds for k, which are none for NULL.
func (k constant) stored(column *value.Column) ([]byte, bool) {
	if k.kind == moment {
		stored, err := column.StoreClock(nil, k.clock)
		return stored, err == nil
	}
	if !k.converts(column.Class) {
		return nil, k.kind == null
	}
	stored, err := column.Store(nil, []byte(k.text))
	if column.Type.Kind == table.Char && err == nil {
		// Padding counts bytes or characters, so the two must agree.
		blank, _ := column.Store(nil, []byte(" "))
		length := utf8.RuneCountInString(k.text)
		if len(stored) != length*len(blank) {
			return nil, false
		}
		stored = append(stored, strings.Repeat(string(blank), max(0, column.Type.Length-length))...)
	}
	return stored, err == nil
}

// avro returns k as a value of a column, unless the column would round it.
func (k constant) avro(column *value.Column, dataType string) (schemas.Value, bool) {
	if column.Class == value.LOB && (k.kind == emptyLOB || k.kind == characters && column.Type.Kind == table.Text) {
		return schemas.AppendBytes(nil, k.text), true
	}
	stored, ok := k.stored(column)
	if !ok || len(stored) == 0 {
		return schemas.Null, ok
	}
	v, err := column.Append(nil, stored)
	if err != nil || column.Type.Kind == table.Number && len(strings.Trim(strings.ReplaceAll(string(schemas.Value(v).Bytes()), ".", ""), "-0")) > floatDigits(dataType) {
		return schemas.Null, false
	}
	return v, true
}

// floatDigits returns how many digits a FLOAT surely keeps, as it counts in bits.
func floatDigits(dataType string) int {
	bits := 0
	switch dataType = strings.ToUpper(strings.ReplaceAll(dataType, " ", "")); dataType {
	case "REAL":
		bits = 63
	case "FLOAT", "DOUBLEPRECISION":
		bits = 126
	default:
		if _, err := fmt.Sscanf(dataType, "FLOAT(%d)", &bits); err != nil {
			return math.MaxInt
		}
	}
	return int(math.Ceil(float64(bits) * math.Log10(2)))
}

// Constant returns the bytes that a column stores for an SQL expression, if
// that is a constant. NULL has none.
func Constant(sql string, column *value.Column) ([]byte, bool) {
	tokens, whole := tokenize(sql)
	if !whole {
		return nil, false
	}
	return evaluate(tokens).stored(column)
}
