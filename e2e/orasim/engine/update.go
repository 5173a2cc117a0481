package engine

import (
	"slices"

	"redoline/e2e/orasim/redolog"
)

// update is the plan for one row's update.
type update struct {
	storage storage
	pairs   []redolog.Pair
	logged  []int
}

// updater plans the update of one row.
type updater struct {
	space *space
	// supplemental lists the positions, from 1, that must be logged though unchanged.
	supplemental []int
}

// plan changes a row's pieces where they lie if it can, and else writes
// the row anew. Set holds the assigned positions, in order and from 1.
func (t updater) plan(old storage, after Values, set []int) update {
	if old.pieces[0].Compressed { // It has no room to grow, so it migrates.
		return t.rewrite(storage{old.pieces, []int{0}}, after)
	}
	if old.migrated() {
		if pieces := t.space.cut(after); len(pieces) == 1 && pieces[0].Size() <= old.room[0] {
			return t.rewrite(old, after)
		}
	}
	if u, ok := t.updateInPlace(old, after, set); ok {
		return u
	}
	return t.rewrite(old, after)
}

// updateInPlace logs an update for each piece that has an assigned column, and
// a carrier for each other piece that has a supplemental one.
func (t updater) updateInPlace(old storage, after Values, set []int) (update, bool) {
	u := update{storage: storage{slices.Clone(old.pieces), old.room}}
	supplemental := t.supplemental
	for i, p := range old.pieces {
		// A split column counts with the piece that it starts in.
		end := p.Start + len(p.Columns)
		if p.Flags&redolog.Last != 0 {
			end = len(after) + 1
		}
		var assigned, wanted []int
		assigned, set = splitBelow(set, end)
		wanted, supplemental = splitBelow(supplemental, end)

		pair := symmetricPair(redolog.Carrier, p, p)
		if len(assigned) > 0 {
			if p.Flags&redolog.Continues != 0 && assigned[len(assigned)-1] == end-1 {
				return update{}, false
			}
			pair = updatePair(p, after, assigned)
			changed := pair.Redo.Piece
			if len(changed.Columns) > maxPieceColumns || changed.Size() > old.room[i] {
				return update{}, false
			}
			u.storage.pieces[i] = changed
		}
		for _, column := range pair.Undo.Set {
			u.logged = append(u.logged, column.Position)
		}
		if u.supplement(&pair, after, wanted); len(assigned)+len(pair.Supplemental) > 0 {
			u.pairs = append(u.pairs, pair)
		}
	}
	slices.Sort(u.logged)
	return u, true
}

func splitBelow(positions []int, end int) (below, rest []int) {
	i, _ := slices.BinarySearch(positions, end)
	return positions[:i], positions[i:]
}

// supplement adds to a pair the wanted columns that the update does not log yet.
func (u *update) supplement(pair *redolog.Pair, after Values, wanted []int) {
	logged := u.logged
	for _, position := range wanted {
		if !slices.Contains(logged, position) {
			pair.Supplemental = append(pair.Supplemental, redolog.Column{Position: position, Stored: after[position-1].Stored})
			u.logged = append(u.logged, position)
		}
	}
}

func updatePair(p redolog.Piece, after Values, assigned []int) redolog.Pair {
	changed := p
	changed.Columns = make([]string, max(len(p.Columns), assigned[len(assigned)-1]-p.Start+1))
	copy(changed.Columns, p.Columns)
	pair := symmetricPair(redolog.UpdatePiece, p, changed)
	for _, position := range assigned {
		column, stored := &changed.Columns[position-p.Start], after[position-1].Stored
		pair.Undo.Set = append(pair.Undo.Set, redolog.Column{Position: position, Stored: *column})
		pair.Redo.Set = append(pair.Redo.Set, redolog.Column{Position: position, Stored: stored})
		*column = stored
	}
	if p.Flags&redolog.Last == 0 {
		return pair
	}
	n := len(changed.Columns)
	for n > 1 && changed.Columns[n-1] == "" {
		n--
	}
	pair.Redo.Piece.Columns = changed.Columns[:n]
	if len(assigned) == 1 && n < len(p.Columns) && assigned[0] == p.Start+len(p.Columns)-1 {
		// Emptying the last column only shortens the piece. The redo then lists no
		// column, and the undo lists all that were cut off, last first.
		pair.Undo.Set, pair.Redo.Set = nil, nil
		for i := len(p.Columns) - 1; i >= n; i-- {
			pair.Undo.Set = append(pair.Undo.Set, redolog.Column{Position: p.Start + i, Stored: p.Columns[i]})
		}
	}
	return pair
}

// rewrite replaces all pieces of a row but keeps the address of its head. A row
// of one piece that does not fit there migrates, and leaves an empty head.
func (t updater) rewrite(old storage, after Values) update {
	pieces := t.space.cut(after)
	if len(pieces) == 1 && pieces[0].Size() > old.room[0] {
		pieces[0].Flags &^= redolog.Head
		pieces[0].Head = old.head()
		pieces = slices.Insert(pieces, 0, redolog.Piece{Flags: redolog.Head, Start: 1})
	}
	pieces[0].At = old.head()
	u := update{storage: t.space.place(pieces)}
	u.storage.room[0] = max(old.room[0], pieces[0].Size())

	u.pairs = insertPairs(pieces[1:])
	if old.migrated() && u.storage.migrated() {
		u.pairs = append(u.pairs, deletePair(old.pieces[1]), symmetricPair(redolog.ForwardPiece, old.pieces[0], pieces[0]))
	} else {
		u.pairs = append(u.pairs, symmetricPair(redolog.OverwritePiece, old.pieces[0], pieces[0]))
		u.pairs = append(u.pairs, deletePairs(old.pieces[1:])...)
	}

	u.logged = firstPositions(max(old.width(), u.storage.width()))
	carrier := symmetricPair(redolog.Carrier, pieces[0], pieces[0])
	if u.supplement(&carrier, after, t.supplemental); len(carrier.Supplemental) > 0 {
		u.pairs = append(u.pairs, carrier)
	}
	return u
}
