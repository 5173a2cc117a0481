package harness

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm sleeps on a timer of the kernel's. In an idle process, Go's own timers
// round a wait up to a millisecond.
type alarm struct {
	fd   int
	file *os.File
}

func (a *alarm) sleepUntil(due time.Time) (err error) {
	if a.file == nil {
		if a.fd, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC); err != nil {
			return err
		}
		a.file = os.NewFile(uintptr(a.fd), "timer")
	}
	wait := time.Until(due)
	if wait <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err = a.file.Read(expirations[:])
	return err
}

func (a *alarm) close() {
	if a.file != nil {
		a.file.Close()
	}
}
