package services

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	fencingMessage = "Fencing broker 1 "
	// The controller logs its decision a moment before it writes it down.
	fencingWritePause = 500 * time.Millisecond
)

// fenceDeadBroker runs the node as a controller alone, until it has fenced the
// broker that was killed. A cluster's other controllers would do the same.
//
// Restarted in both roles at once, Kafka 4.4.0 resumes half-finished commits
// under its old registration and is then fenced. It takes the leaderless
// partitions for deleted ones and skips their commit markers, so read-committed
// consumers never get past an acknowledged transaction.
func (k *Kafka) fenceDeadBroker(ctx context.Context) error {
	before, err := os.Stat(k.LogFile())
	if err != nil {
		return err
	}
	controller := server{
		name: "Kafka's controller",
		dir:  k.dir,
		command: func() *exec.Cmd {
			return exec.Command(k.java, k.javaArgs(shortRun, "kafka.Kafka", k.settingsFile(),
				"--override", "process.roles=controller",
				"--override", "listeners=CONTROLLER://"+k.controllerAddr,
				"--override", "advertised.listeners=CONTROLLER://"+k.controllerAddr,
				"--override", "broker.session.timeout.ms=500")...)
		},
		// Only the log tells: a controller does not describe brokers to clients.
		probe: func(context.Context) error {
			log, err := os.ReadFile(k.LogFile())
			if err == nil && !bytes.Contains(log[before.Size():], []byte(fencingMessage)) {
				return errors.New("the dead broker is not fenced yet")
			}
			return err
		},
		quit: syscall.SIGKILL,
	}
	if err := controller.Restart(ctx); err != nil {
		return err
	}
	time.Sleep(fencingWritePause)
	return controller.Kill()
}
