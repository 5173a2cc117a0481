// Command services runs Kafka and PostgreSQL on loopback: detached for a
// developer's shell, or for the length of one command.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

const usage = `Usage:
  services start            start detached servers and print their addresses for eval
  services stop             end those servers and remove their data
  services with -- COMMAND  run COMMAND with private servers named in
                            REDOLINE_TEST_KAFKA and REDOLINE_TEST_TARGET
`

var errUsage = errors.New("wrong use")

func main() {
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	cancel()

	var status exitStatus
	switch {
	case errors.Is(err, errUsage):
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	case errors.As(err, &status):
		os.Exit(int(status))
	case err != nil:
		fmt.Fprintln(os.Stderr, "services:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) > 2 && args[0] == "with" && args[1] == "--" {
		return with(ctx, args[2:])
	}
	if len(args) != 1 {
		return errUsage
	}
	switch args[0] {
	case "start":
		return start(ctx)
	case "stop":
		return stop(ctx)
	case superviseCommand:
		return supervise(ctx)
	default:
		return errUsage
	}
}
