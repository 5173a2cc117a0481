package main

import (
	"slices"
	"strings"
	"testing"
)

func TestAnUnknownNameIsRefusedWithThoseThatExist(t *testing.T) {
	all := []string{"decode", "load"}
	for list, want := range map[string][]string{"": all, "load,decode/cpu": {"load", "decode"}} {
		if got, err := pick("row", all, strings.Clone, list); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %v, %v", list, got, err)
		}
	}
	if _, err := pick("row", all, strings.Clone, "load,nope"); err == nil || err.Error() != `there is no row "nope"; there are decode, load` {
		t.Errorf("the error is %v", err)
	}
}
