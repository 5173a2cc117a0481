package engine

import (
	"fmt"
	"slices"
)

// reference is a foreign key with its columns resolved.
type reference struct {
	columns []int
	parent  *Table
}

// keyEntry is the state of one primary key value.
type keyEntry struct {
	exists bool
	// owner has added or removed the key, and not yet committed.
	owner *Session
	// children counts the rows that refer to the key, committed or not.
	children int
	// leaving has an element for each uncommitted removal of a child, which a
	// rollback could bring back.
	leaving []*Session
}

// keyOf returns columns of a row as an index holds them. It is empty if the row
// is nil or one of the columns is NULL.
func keyOf(values Values, columns []int) string {
	if values == nil {
		return ""
	}
	key := make([]byte, 0, 32)
	for _, i := range columns {
		if values[i].IsNull() {
			return ""
		}
		key = append(append(key, byte(len(values[i].Stored))), values[i].Stored...)
	}
	return string(key)
}

// moveKeys checks and records what a row's change does to its primary and
// foreign keys. Before is nil for an insert, and after for a delete.
func (s *Session) moveKeys(t *Table, before, after Values) error {
	if old, key := keyOf(before, t.key), keyOf(after, t.key); old != key {
		if err := s.setKey(t, old, false); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		if err := s.setKey(t, key, true); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
	}
	for _, ref := range t.references {
		old, key := keyOf(before, ref.columns), keyOf(after, ref.columns)
		if old == key {
			continue
		}
		if old != "" {
			s.unlink(ref.parent.keys[old])
		}
		if key != "" {
			if err := s.link(ref.parent.keys[key]); err != nil {
				return fmt.Errorf("%s refers to %s: %w", t, ref.parent, err)
			}
		}
	}
	return nil
}

func (s *Session) setKey(t *Table, key string, exists bool) error {
	if key == "" {
		return nil
	}
	e := t.keys[key]
	if e == nil {
		e = &keyEntry{}
		t.keys[key] = e
	}
	switch {
	case s.blockedBy(e.owner), slices.ContainsFunc(e.leaving, s.blockedBy):
		return ErrLocked
	case exists && e.exists:
		return ErrDuplicateKey
	case e.children > 0:
		return ErrHasChildren
	}
	owner := e.owner
	e.exists, e.owner = exists, s
	s.steps = append(s.steps, func(committed bool) {
		if committed {
			e.owner = nil
		} else {
			e.exists, e.owner = !exists, owner
		}
		if !e.exists && e.owner == nil {
			delete(t.keys, key)
		}
	})
	return nil
}

func (s *Session) link(parent *keyEntry) error {
	switch {
	case parent != nil && s.blockedBy(parent.owner):
		return ErrLocked
	case parent == nil || !parent.exists:
		return ErrNoParent
	}
	parent.children++
	s.steps = append(s.steps, func(committed bool) {
		if !committed {
			parent.children--
		}
	})
	return nil
}

func (s *Session) unlink(parent *keyEntry) {
	parent.children--
	parent.leaving = append(parent.leaving, s)
	s.steps = append(s.steps, func(committed bool) {
		i := slices.Index(parent.leaving, s)
		parent.leaving = slices.Delete(parent.leaving, i, i+1)
		if !committed {
			parent.children++
		}
	})
}

func (s *Session) blockedBy(owner *Session) bool { return owner != nil && owner != s }
