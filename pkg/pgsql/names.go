package pgsql

import "slices"

// LongestName is where PostgreSQL cuts a name, in bytes.
const LongestName = 63

// IsSystemColumn reports whether every table has a column of that name.
func IsSystemColumn(name string) bool {
	return slices.Contains([]string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}, name)
}
