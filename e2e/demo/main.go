// Command demo replicates a live workload from the Oracle simulator to PostgreSQL,
// kills Redoline half-way, and shows that the target ends equal to the source.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
	"redoline/e2e/services"
	"redoline/e2e/services/embedded"
)

const (
	changes  = 50_000
	rate     = 10_000
	programs = harness.Programs("bin")
)

func main() {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	if restore(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "redoline-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Println("Starting PostgreSQL, an embedded Kafka broker, and a simulated Oracle.")
	target, err := services.StartPostgres(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Stop()) }()
	broker, err := embedded.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, broker.Stop()) }()
	oracle, err := server.Start(server.Options{Dir: filepath.Join(dir, "oracle")})
	if err != nil {
		return err
	}
	defer oracle.Close()
	d := demo{environment: []string{"REDOLINE_SOURCE=" + oracle.URL(), "REDOLINE_KAFKA=" + broker.Addr(), "REDOLINE_TARGET=" + target.URL()}}
	if err := d.replicate(ctx, oracle); err != nil {
		return err
	}
	if err := oracle.WriteState(dir); err != nil {
		return err
	}
	return compare(ctx, target.URL(), filepath.Join(dir, workload.StateDir))
}

type demo struct{ environment []string }

// start shows a command, and starts it with its output on the terminal.
func (d demo) start(command string) (*harness.Process, error) {
	fmt.Printf("\n$ redoline %s\n", command)
	cmd := programs.Redoline(strings.Fields(command)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, d.environment...), os.Stdout, os.Stdout
	return harness.Start(cmd)
}

func (d demo) replicate(ctx context.Context, oracle *server.Server) error {
	command := fmt.Sprintf("run --task demo --tables APP.%% --mode cdc --reader binary --start-at %d", oracle.CurrentSCN())
	if err := oracle.PrepareWorkload(workload.Orders, 1); err != nil {
		return err
	}
	service, err := d.start(command)
	if err != nil {
		return err
	}
	crash := time.AfterFunc(changes/rate*time.Second/2, func() {
		service.Kill()
		fmt.Println("\nKilled it with SIGKILL. The source goes on taking orders.")
	})
	defer crash.Stop()
	summary, err := oracle.RunWorkload(ctx, workload.Pace{Changes: changes, Rate: rate})
	if service.Kill(); err != nil {
		return err
	}
	fmt.Printf("After filling its tables, the source committed %d changes in %d transactions.\n", summary.ChangesBySchema["APP"], summary.Transactions)
	for _, command := range []string{command + " --until-caught-up", "status --task demo"} {
		p, err := d.start(command)
		if err != nil {
			return err
		}
		if status := p.Wait(ctx).Status; status != 0 {
			return fmt.Errorf("redoline ended with status %d", status)
		}
	}
	return nil
}

func compare(ctx context.Context, target, state string) error {
	tables, err := harness.Compare(ctx, target, state, "APP")
	if err != nil {
		return err
	}
	fmt.Printf("\n%-18s %12s %8s %8s\n", "table", "source rows", "missing", "extra")
	for _, t := range tables {
		if fmt.Printf("%-18s %12d %8d %8d\n", t.Table, t.Rows, t.Missing, t.Extra); t.Missing+t.Extra > 0 {
			err = errors.New("the target differs from the source")
		}
	}
	if err == nil {
		fmt.Println("\nThe target equals the source.")
	}
	return err
}
