package main

import (
	"log"
	"os"
	"path/filepath"
)

// journal is one file with the faults and the services' logs, in the order in
// which they happened.
type journal struct {
	*log.Logger
	file *os.File
}

func openJournal(dir string) (*journal, error) {
	file, err := os.Create(filepath.Join(dir, "journal.log"))
	if err != nil {
		return nil, err
	}
	return &journal{log.New(file, "", log.Lmicroseconds), file}, nil
}
