package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"redoline/e2e/services"
)

const pollPause = 100 * time.Millisecond

// start brings up whatever is not running, and prints the addresses for eval.
func start(ctx context.Context) error {
	return inTurn(func(dir stateDir) error {
		if err := ensureSupervisor(dir); err != nil {
			return err
		}
		running, err := awaitRecord(ctx, dir)
		if err != nil {
			return err
		}
		if err := dir.signalSupervisor(reviveSignal); err != nil {
			return err
		}
		if err := services.AwaitPostgres(ctx, running.Target); err != nil {
			return fmt.Errorf("PostgreSQL does not answer, see %s: %w", dir.logFile(), err)
		}
		if err := services.AwaitKafka(ctx, running.Kafka); err != nil {
			return fmt.Errorf("the broker does not answer, see %s: %w", dir.logFile(), err)
		}
		fmt.Fprintln(os.Stderr, "Data and logs are in", strings.Join(running.DataDirs, " and "))
		_, err = fmt.Printf("export REDOLINE_KAFKA=%s\nexport REDOLINE_TARGET='%s'\n", running.Kafka, running.Target)
		return err
	})
}

// stop ends the supervisor, which ends its servers, and removes what is left.
func stop(ctx context.Context) error {
	return inTurn(func(dir stateDir) error {
		if err := dir.signalSupervisor(syscall.SIGTERM); err != nil {
			return err
		}
		for {
			alive, err := dir.supervised()
			if err != nil {
				return err
			}
			if !alive {
				return dir.remove()
			}
			if err := pause(ctx); err != nil {
				return err
			}
		}
	})
}

func inTurn(act func(stateDir) error) error {
	dir, err := findStateDir()
	if err != nil {
		return err
	}
	turn, err := dir.takeTurn()
	if err != nil {
		return err
	}
	defer turn.Close()
	return act(dir)
}

func ensureSupervisor(dir stateDir) error {
	if alive, err := dir.supervised(); alive || err != nil {
		return err
	}
	if err := dir.remove(); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Starting Kafka and PostgreSQL; the first run also installs them...")
	return launchSupervisor(dir)
}

// awaitRecord has no deadline of its own, since downloads take what they take.
func awaitRecord(ctx context.Context, dir stateDir) (*servers, error) {
	for {
		if recorded, err := dir.readServers(); recorded != nil || err != nil {
			return recorded, err
		}
		alive, err := dir.supervised()
		if err != nil {
			return nil, err
		}
		if !alive {
			log, err := os.ReadFile(dir.logFile())
			if err != nil {
				return nil, err
			}
			return nil, fmt.Errorf("the servers did not start:\n%s", strings.TrimSpace(string(log)))
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollPause):
		return nil
	}
}
