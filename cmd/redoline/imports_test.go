package main

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// importRule says that the packages under some folders reach none under others,
// directly or not. A folder that ends in "/." stands for its own package alone.
// Test files are exempt.
type importRule struct{ from, never []string }

var importRules = []importRule{
	{[]string{"redoline/capture"}, []string{"redoline/applier", "redoline/cmd"}},
	{[]string{"redoline/applier"}, []string{"redoline/capture", "redoline/cmd"}},
	{[]string{"redoline/pkg", "redoline/schemas"}, []string{"redoline/capture", "redoline/applier", "redoline/cmd"}},
	{[]string{"redoline/capture", "redoline/applier", "redoline/pkg", "redoline/schemas"}, []string{"redoline/validator", "redoline/health"}},
	{[]string{"redoline/validator"}, []string{"redoline/health", "redoline/cmd"}},
	{[]string{"redoline/health"}, []string{"redoline/cmd"}},
	// The stages know of no one source or target.
	{[]string{"redoline/capture/.", "redoline/capture/sorter"}, []string{"redoline/capture/oracle", "redoline/capture/postgres"}},
	{[]string{"redoline/applier/."}, []string{"redoline/applier/postgres", "redoline/applier/kafka"}},
	{[]string{"redoline/pkg/table"}, []string{"redoline/schemas"}},
	{[]string{"redoline/schemas"}, []string{"redoline/pkg/mapping", "redoline/pkg/topics", "redoline/pkg/consumer"}},
	{[]string{"redoline/pkg/mapping", "redoline/pkg/topics"}, []string{"redoline/pkg/consumer"}},
	// The shipped binary holds no test code.
	{productFolders, []string{"redoline/e2e", "github.com/twmb/franz-go/pkg/kfake"}},
	// The simulator is evidence only while it shares no code with the product.
	{[]string{"redoline/e2e/orasim"}, productFolders},
}

var productFolders = []string{"redoline/cmd", "redoline/capture", "redoline/applier", "redoline/validator", "redoline/health", "redoline/pkg", "redoline/schemas"}

func isUnder(importPath string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(importPath+"/./", folder+"/") })
}

func TestImportsRunOneWay(t *testing.T) {
	// go test caches a result by the files that the test itself has looked at.
	for _, folder := range append([]string{"redoline/e2e/orasim"}, productFolders...) {
		root := filepath.Join("../..", strings.TrimPrefix(folder, "redoline/"))
		if err := filepath.WalkDir(root, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "redoline/...")
	list.Stderr = t.Output()
	listed, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range importRules {
		checked := 0
		for line := range strings.Lines(string(listed)) {
			paths := strings.Fields(line)
			if !isUnder(paths[0], rule.from) {
				continue
			}
			checked++
			for _, dependency := range paths[1:] {
				if isUnder(dependency, rule.never) {
					t.Errorf("%s depends on %s", paths[0], dependency)
				}
			}
		}
		if checked == 0 {
			t.Errorf("there is no package under %v", rule.from)
		}
	}
}
