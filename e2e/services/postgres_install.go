package services

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
)

// ensurePostgres returns a folder of server programs that owner can run.
func ensurePostgres(ctx context.Context, owner account) (string, error) {
	prefix, err := cachePath("postgresql")
	if err != nil {
		return "", err
	}
	find := func() string {
		for _, bin := range postgresFolders(prefix) {
			// A client-only installation has the folder but not the server.
			if exists(filepath.Join(bin, "postgres")) && exists(filepath.Join(bin, "initdb")) && owner.reaches(bin) {
				return bin
			}
		}
		return ""
	}
	return ensure("PostgreSQL", find, func() error {
		err := aptInstall(ctx, "postgresql")
		if errors.Is(err, errNoApt) && onPath("micromamba") != "" && owner.reaches(filepath.Dir(prefix)) {
			return runQuietly(exec.CommandContext(ctx, "micromamba", "create", "--yes",
				"--prefix", prefix, "--channel", "conda-forge", "postgresql"))
		}
		return err
	})
}

// postgresFolders lists where the server may be, best first.
func postgresFolders(condaPrefix string) []string {
	var folders []string
	// A link on the path may have few of the other programs beside it.
	if initdb, err := filepath.EvalSymlinks(onPath("initdb")); err == nil && initdb != "." {
		folders = append(folders, filepath.Dir(initdb))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/[1-9][0-9]/bin") // Only a malformed pattern fails.
	slices.Reverse(debian)
	return slices.Concat(folders, debian, []string{filepath.Join(condaPrefix, "bin")})
}
