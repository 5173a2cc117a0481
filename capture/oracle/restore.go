package oracle

import (
	"redoline/capture"
	"redoline/capture/oracle/catalog"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/threads"
	"redoline/pkg/moment"
)

// restore returns the catalog of a task's checkpoint, with the corrections in
// the dictionary file, if there is one. It returns nil if the task has nothing to
// go on from: it is new, or has published nothing and been given other settings.
func restore(from capture.Resume, file *dictionary.Dictionary, options catalog.Options, start moment.Moment) (*catalog.Catalog, error) {
	if from.Checkpoint == nil {
		return nil, nil
	}
	c, err := catalog.Restore(from.Checkpoint.Dictionary().Bytes, options)
	if err != nil {
		return nil, err
	}
	switch sameStart := start.IsZero() || start.String() == c.Start(); {
	case sameStart && (file == nil || c.Matches(file)):
		return c, nil
	case !from.Published:
		return nil, nil
	case !sameStart:
		return nil, catalog.TooLate("--start-at is not what it was")
	}
	cursor, err := threads.ParseCursor(from.Checkpoint.Read)
	if err != nil {
		return nil, err
	}
	return c.Mend(file, cursor.SCN)
}
