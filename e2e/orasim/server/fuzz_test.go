package server

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/tns"
)

// execute runs a statement with no network between, and reads its first rows.
func execute(ctx context.Context, s tns.Session, sql string) error {
	result, err := s.Execute(ctx, sql, nil)
	if result.Rows == nil {
		return err
	}
	defer result.Rows.Close()
	for i := 0; err == nil && i < 100; i++ {
		_, err = result.Rows.Next(ctx)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func FuzzStatementsSucceedOrRaiseAnORAError(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.sql")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := handler{ForTest(t, Options{}).Primary}.Open(tns.Logon{User: "APP", Service: Service, Drop: func() {}})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for _, step := range script.Split(text) {
			if step.IsComment || strings.Contains(strings.ToUpper(step.Text), "ORASIM") {
				continue
			}
			var ora *tns.Error
			if err := execute(ctx, s, step.Text); err != nil && !errors.As(err, &ora) {
				t.Errorf("%s: %v", step.Text, err)
			}
		}
	})
}
