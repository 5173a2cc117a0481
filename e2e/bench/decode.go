package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/olr"
)

// decode times redo files to committed rows, as JSON in a file. Both programs
// run with no dictionary, and so decode every table.
func (b *bench) decode(ctx context.Context) error {
	l, err := b.orderEntry(ctx)
	if err != nil {
		return err
	}
	want, err := digest(l.path("record.jsonl"), nil)
	if err != nil {
		return err
	}
	peer := os.Getenv("OLR_BIN")
	var ours, named, theirs timings
	for range b.rounds {
		result, got, err := b.dump(ctx, l)
		if err != nil || got != want {
			return errors.Join(err, errors.New("redo dump did not print the simulator's record"))
		}
		ours = append(ours, result)
		if result, _, err = b.dump(ctx, l, "--dictionary", l.path("dictionary.json")); err != nil {
			return err
		}
		if named = append(named, result); peer == "" {
			continue
		}
		if result, got, err = b.runPeer(ctx, peer, l); err != nil || got != want {
			return errors.Join(err, errors.New("OpenLogReplicator did not print the simulator's record"))
		}
		theirs = append(theirs, result)
	}
	megabytes := float64(l.bytes) / 1e6
	row := func(name string, t timings) string {
		return fmt.Sprintf("%s\t%.0f\t%.2f\t%.2f\t%.0f", name, megabytes/t.wall(), t.wall(), t.cpu(), t.peakMB())
	}
	rows := []string{"\tredo MB/s\twall s\tCPU s\tpeak MB", row("redo dump", ours), row("redo dump --dictionary", named)}
	if peer == "" {
		rows = append(rows, "OpenLogReplicator: not measured; set OLR_BIN")
	} else {
		rows = append(rows, row("OpenLogReplicator", theirs),
			fmt.Sprintf("redo dump's lead\t\t%.1fx\t%.1fx\t", theirs.wall()/ours.wall(), theirs.cpu()/ours.cpu()))
	}
	return printTable(fmt.Sprintf("Decoding %.0f MB of redo to JSON", megabytes), rows...)
}

func (b *bench) dump(ctx context.Context, l *logs, flags ...string) (result harness.Result, sum string, err error) {
	out, err := os.Create(filepath.Join(b.dir, b.name()))
	if err != nil {
		return result, "", err
	}
	defer os.Remove(out.Name())
	defer out.Close()
	cmd := b.programs.Redoline(append([]string{"redo", "dump", "--json", l.path("logs")}, flags...)...)
	cmd.Stdout = out
	if result, err = harness.Run(ctx, cmd); err != nil {
		return result, "", err
	}
	sum, err = digest(out.Name(), nil)
	return result, sum, err
}

func (b *bench) runPeer(ctx context.Context, binary string, l *logs) (result harness.Result, sum string, err error) {
	work := filepath.Join(b.dir, b.name())
	if err := os.Mkdir(work, 0o755); err != nil {
		return result, "", err
	}
	defer os.RemoveAll(work)
	cmd, output, err := olr.Command(ctx, binary, l.path("logs"), work)
	if err == nil {
		result, err = harness.Run(ctx, cmd)
	}
	if err == nil {
		sum, err = digest(output, olr.Convert)
	}
	return result, sum, err
}

// digest hashes a file, after converting it if convert is not nil.
func digest(path string, convert func(io.Reader, io.Writer) error) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if convert != nil {
		err = convert(file, hash)
	} else {
		_, err = io.Copy(hash, file)
	}
	return string(hash.Sum(nil)), err
}
