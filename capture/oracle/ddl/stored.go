package ddl

import "redoline/capture/oracle/value"

// Constant returns the bytes that a column stores for an SQL expression, if
// that is a constant. NULL has none.
func Constant(sql string, column *value.Column) ([]byte, bool) {
	tokens, whole := tokenize(sql)
	if !whole {
		return nil, false
	}
	return evaluate(tokens).stored(column)
}
