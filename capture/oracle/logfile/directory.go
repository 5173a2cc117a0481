package logfile

import (
	"context"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"redoline/capture/oracle/connect"
	"redoline/pkg/stop"
)

// directory is a directory object: a name for a folder of the server.
type directory struct{ name, path string }

func listDirectories(ctx context.Context, s *connect.Session) ([]directory, error) {
	return connect.Query(ctx, s, "SELECT DIRECTORY_NAME, DIRECTORY_PATH FROM DBA_DIRECTORIES ORDER BY DIRECTORY_NAME",
		func(r *connect.Row) directory { return directory{r.Text(), r.Text()} })
}

const separators = `/\`

// SplitPath returns a path's folder and file name, whatever the server's system.
func SplitPath(path string) (folder, name string) {
	i := strings.LastIndexAny(path, separators)
	return path[:max(i, 0)], path[i+1:]
}

// rdsFolder matches the folders that Amazon RDS gives in the V$ views. Its
// directory objects can name them by another path.
var rdsFolder = regexp.MustCompile(`^/rdsdbdata/(?:db/[^/]+|log)/(arch|onlinelog)$`)

// namesFor returns the directory objects of a folder, the surest first.
func namesFor(folder string, directories []directory) (names []string) {
	folders := []string{folder}
	if m := rdsFolder.FindStringSubmatch(folder); m != nil && folder != "/rdsdbdata/log/"+m[1] {
		folders = append(folders, "/rdsdbdata/log/"+m[1])
	}
	ignoreCase := InASM(folder) || strings.Contains(folder, `\`)
	for _, folder := range folders {
		folder = strings.TrimRight(folder, separators)
		for _, d := range directories {
			if path := strings.TrimRight(d.path, separators); path == folder || ignoreCase && strings.EqualFold(path, folder) {
				names = append(names, d.name)
			}
		}
	}
	return names
}

func noDirectory(folder, user string) error {
	name := fmt.Sprintf("REDOLINE_%08X", crc32.ChecksumIEEE([]byte(folder)))
	remedy := fmt.Sprintf("CREATE DIRECTORY %s AS %s; %s", name, connect.Literal(folder), grantRead(name, user))
	if m := rdsFolder.FindStringSubmatch(folder); m != nil {
		name = map[string]string{"arch": "ARCHIVELOG_DIR", "onlinelog": "ONLINELOG_DIR"}[m[1]]
		remedy = fmt.Sprintf("EXEC rdsadmin.rdsadmin_master_util.create_%s; %s", strings.ToLower(name), grantRead(name, user))
	}
	if InASM(folder) {
		remedy = "give the ASM instance with --asm"
	}
	return &stop.Error{Subject: folder, Problem: "this folder of logs has no directory object (those of a standby are made on its primary)", Remedy: remedy}
}

func grantRead(directory, user string) string {
	return connect.Grant{Privilege: "READ", Object: "DIRECTORY " + connect.Identifier(directory)}.Statement(user, false)
}
