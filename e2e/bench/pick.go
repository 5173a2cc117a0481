package main

import (
	"fmt"
	"slices"
	"strings"
)

// pick returns those of all that a list names, or all if it is empty. A name may be that of a [score].
func pick[T any](kind string, all []T, nameOf func(T) string, list string) (chosen []T, err error) {
	if list == "" {
		return all, nil
	}
	names := make([]string, len(all))
	for i, one := range all {
		names[i] = nameOf(one)
	}
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(names, rowOf(name))
		if i < 0 {
			return nil, fmt.Errorf("there is no %s %q; there are %s", kind, name, strings.Join(names, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
