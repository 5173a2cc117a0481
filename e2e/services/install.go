package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

var errNoApt = errors.New("apt-get is missing or needs a password")

// cachePath names an entry in the folder where downloads are kept between runs.
func cachePath(name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "redoline")
	return filepath.Join(dir, name), os.MkdirAll(dir, 0o755)
}

// ensure returns the path that find gives, running install first if it gives
// none. Installations take turns across processes, since go test runs packages
// side by side and apt-get refuses to run twice.
func ensure(what string, find func() string, install func() error) (string, error) {
	if path := find(); path != "" {
		return path, nil
	}
	lockPath, err := cachePath("install.lock")
	if err != nil {
		return "", err
	}
	lock, err := os.OpenFile(lockPath, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", lockPath, err)
	}
	if path := find(); path != "" {
		return path, nil
	}

	fmt.Fprintf(os.Stderr, "Installing %s...\n", what)
	if err := install(); err != nil {
		return "", fmt.Errorf("install %s: %w", what, err)
	}
	if path := find(); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("%s is still missing after its installation; put it on PATH", what)
}

// aptInstall installs a Debian package. It fails with errNoApt, and the command
// to run by hand, rather than ask for a password.
func aptInstall(ctx context.Context, name string) error {
	apt := []string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-y", "-q"}
	if os.Geteuid() != 0 {
		apt = append([]string{"sudo", "-n"}, apt...)
	}
	run := func(args ...string) error {
		cmd := exec.CommandContext(ctx, apt[0], apt[1:]...)
		cmd.Args = append(cmd.Args, args...)
		if err := runQuietly(cmd); err != nil {
			return fmt.Errorf("apt-get %s: %w", strings.Join(args, " "), err)
		}
		return nil
	}
	if run("--version") != nil {
		return fmt.Errorf("%w; run `sudo apt-get install %s`, or your system's equivalent", errNoApt, name)
	}
	// One unreachable source fails the update, yet the package may come from another.
	updateErr := run("update")
	if err := run("install", "--no-install-recommends", name); err != nil {
		return errors.Join(updateErr, err)
	}
	return nil
}

// onPath returns where a program is on PATH, or "".
func onPath(program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		return ""
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
