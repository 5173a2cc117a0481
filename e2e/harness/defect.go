package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Defect is a fault that a check must catch. It reaches the binary through an
// overlay, so the product needs no hook and the checkout is not touched.
type Defect struct {
	// File, from the module's root, must hold Old exactly once.
	File, Old, New string
}

// BuildRedoline compiles that program alone into dir, with d unless that is nil.
func BuildRedoline(ctx context.Context, dir string, d *Defect) (Programs, error) {
	args := []string{"build", "-o", filepath.Join(dir, "redoline")}
	if d != nil {
		overlay, err := d.WriteOverlay(ctx, dir)
		if err != nil {
			return "", err
		}
		args = append(args, "-overlay", overlay)
	}
	_, err := Run(ctx, exec.Command("go", append(args, "redoline/cmd/redoline")...))
	return Programs(dir), err
}

// WriteOverlay writes the changed file in dir, and returns the path for go's -overlay.
func (d *Defect) WriteOverlay(ctx context.Context, dir string) (string, error) {
	module, err := Run(ctx, exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "redoline"))
	if err != nil {
		return "", err
	}
	original := filepath.Join(strings.TrimSpace(module.Stdout), d.File)
	text, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(text), d.Old); n != 1 {
		return "", fmt.Errorf("a defect no longer applies: %s holds %q %d times", d.File, d.Old, n)
	}
	changed, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(changed, []byte(strings.Replace(string(text), d.Old, d.New, 1)), 0o600); err != nil {
		return "", err
	}
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: changed}})
	if err != nil {
		return "", err
	}
	return overlay, os.WriteFile(overlay, replacements, 0o600)
}
