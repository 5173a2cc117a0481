package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"redoline/e2e/services"
)

const (
	// superviseCommand is how this program runs itself; it is not for users.
	superviseCommand = "supervise"
	// pidFileDescriptor is where the first of exec.Cmd.ExtraFiles arrives.
	pidFileDescriptor = 3
	// reviveSignal asks the supervisor to restart any server that has died.
	reviveSignal = syscall.SIGHUP
)

// launchSupervisor starts the detached parent of the servers. It shares no
// stream with the caller, whose shell reads standard output to its end.
func launchSupervisor(dir stateDir) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.Mkdir(string(dir), 0o700); err != nil {
		return err
	}
	// Locked here and inherited, so that the supervisor is never alive without it.
	pidFile, err := openLocked(dir.pidFile(), os.O_WRONLY|os.O_CREATE, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer pidFile.Close()
	log, err := os.Create(dir.logFile())
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(self, superviseCommand)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{pidFile}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	if _, err := pidFile.WriteString(strconv.Itoa(cmd.Process.Pid)); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	return cmd.Process.Release()
}

// supervise runs the servers until ctx ends. One that dies stays down until the
// next start, since a developer may have killed it on purpose.
func supervise(ctx context.Context) error {
	syscall.CloseOnExec(pidFileDescriptor) // The lock must end with this process, not with its children.
	revive := make(chan os.Signal, 1)
	signal.Notify(revive, reviveSignal)

	dir, err := findStateDir()
	if err != nil {
		return err
	}
	pair, err := services.StartPair(ctx)
	if err != nil {
		return err
	}
	err = dir.writeServers(servers{
		Kafka:    pair.Kafka.Addr(),
		Target:   pair.Postgres.URL(),
		DataDirs: []string{pair.Kafka.Dir(), pair.Postgres.Dir()},
	})
	if err != nil {
		return errors.Join(err, pair.Stop())
	}
	for {
		select {
		case <-ctx.Done():
			return pair.Stop()
		case <-revive:
			restartIfDead(ctx, pair.Postgres)
			restartIfDead(ctx, pair.Kafka)
		}
	}
}

type restartable interface {
	Running() bool
	Restart(ctx context.Context) error
}

// restartIfDead only logs a failure, so that the other server keeps its data.
func restartIfDead(ctx context.Context, server restartable) {
	if server.Running() {
		return
	}
	if err := server.Restart(ctx); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}
