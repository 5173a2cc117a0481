package deferred

import (
	"slices"

	"github.com/bits-and-blooms/bloom/v3"
)

// The census has so many bits for a change, up to 32 MiB. Of ten million changes
// to different rows, it then misses fewer than a stretch holds.
const censusBits, mostCensusBits, censusHashes = 32, 1 << 28, 7

// census finds the changes that are the only ones to their rows, which need no
// following. It may miss some, and always the same ones.
type census struct {
	// They hold the names that have come once, and those that have come again.
	once, again *bloom.BloomFilter
}

func newCensus(changes int) *census {
	bits := uint(min(changes*censusBits, mostCensusBits))
	return &census{bloom.New(bits, censusHashes), bloom.New(bits/4, censusHashes)}
}

func (c *census) take(ch *change) error {
	for _, name := range ch.names() {
		if c.once.TestOrAdd(name.bytes()) {
			c.again.Add(name.bytes())
		}
	}
	return nil
}

// alone reports whether no other change has the row id or a key of this one. With no census, it is false.
func (c *census) alone(ch *change) bool {
	return c != nil && !slices.ContainsFunc(ch.names(), func(name rowName) bool { return c.again.Test(name.bytes()) })
}

// names returns all by which a [follower] could link a change with another.
func (ch *change) names() (names []rowName) {
	if ch.table == nil {
		return nil
	}
	for _, name := range [...]rowName{{ch.table.ID(), ch.rowID()}, keyName(ch.table, ch.keyBefore()), keyName(ch.table, ch.keyAfter())} {
		if name.name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
