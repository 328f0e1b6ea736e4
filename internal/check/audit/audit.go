// Package audit asks an ecosystem's own tool which of a project's dependencies
// have known vulnerabilities.
package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/proc"
)

// Audit is the audit of one lockfile, or of one go.mod.
type Audit struct {
	File      string
	Ecosystem manifest.Ecosystem
}

// Advisory is one known vulnerability of one library.
type Advisory struct{ ID, Library, Summary string }

// A tool is a command that audits the lockfile in its working directory.
type tool struct {
	args []string
	read func(output []byte) ([]Advisory, error)
}

var ecosystems = map[string]manifest.Ecosystem{
	"package-lock.json": manifest.Node, "npm-shrinkwrap.json": manifest.Node, "pnpm-lock.yaml": manifest.Node, "yarn.lock": manifest.Node, "bun.lock": manifest.Node,
	"go.mod": manifest.Go, "Cargo.lock": manifest.Cargo, "Gemfile.lock": "RubyGems", "composer.lock": "Packagist",
	"requirements.txt": manifest.Python, "uv.lock": manifest.Python, "poetry.lock": manifest.Python, "pdm.lock": manifest.Python, "Pipfile.lock": manifest.Python,
}

// For returns the audits that a change to these files needs.
func For(changed []string) (audits []Audit) {
	for _, file := range changed {
		ecosystem := ecosystems[path.Base(file)]
		if isRequirements(file) {
			ecosystem = manifest.Python
		}
		if ecosystem != "" && !manifest.IsVendored(file) && !manifest.IsTestData(file) {
			audits = append(audits, Audit{file, ecosystem})
		}
	}
	return audits
}

func isRequirements(file string) bool {
	return path.Ext(file) == ".txt" && strings.Contains(file, "requirements")
}

// tools returns the tools that can run the audit, the best first.
func (a Audit) tools(dir string) []tool {
	name := path.Base(a.File)
	lockfile := "./" + name
	if isRequirements(a.File) {
		lockfile = "requirements.txt:" + lockfile
	}
	osv := tool{[]string{"osv-scanner", "--format", "json", "--lockfile", lockfile}, readOSV}
	switch name {
	case "package-lock.json", "npm-shrinkwrap.json":
		return []tool{{[]string{"npm", "audit", "--json", "--package-lock-only"}, readNode}, osv}
	case "pnpm-lock.yaml":
		return []tool{{[]string{"pnpm", "audit", "--json"}, readNode}, osv}
	case "yarn.lock":
		if lock, _ := os.ReadFile(filepath.Join(dir, name)); bytes.Contains(lock, []byte("\n__metadata:")) {
			return []tool{{[]string{"yarn", "npm", "audit", "--json", "--all", "--recursive", "--no-deprecations"}, readBerry}, osv}
		}
		return []tool{{[]string{"yarn", "audit", "--json"}, readNode}, osv}
	case "go.mod":
		return []tool{{[]string{"govulncheck", "-json", "./..."}, readGo}, osv}
	}
	return []tool{osv}
}

// Checkout returns a folder, with its environment, that holds one side of a change.
type Checkout func() (proc.Place, error)

// NotRunError says why an audit has no result. Such an audit has not passed.
type NotRunError struct{ Reason string }

func (e NotRunError) Error() string { return e.Reason }

const timeLimit = 2 * time.Minute

// Added returns the advisories that apply after a change and did not apply before. before is nil if the file
// is new. Added calls before only if there are advisories, and has finished with the after checkout by then.
func (a Audit) Added(ctx context.Context, before, after Checkout) ([]Advisory, error) {
	place, err := after()
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, t := range a.tools(filepath.Join(place.Dir, path.Dir(a.File))) {
		if _, ok := proc.LookPath(t.args[0], place.Env); !ok {
			missing = append(missing, t.args[0])
			continue
		}
		now, err := a.run(ctx, t, place)
		if err != nil || len(now) == 0 || before == nil {
			return now, err
		}
		if place, err = before(); err != nil {
			return nil, err
		}
		old, err := a.run(ctx, t, place)
		if err != nil {
			return nil, fmt.Errorf("before the change, %w", err)
		}
		return slices.DeleteFunc(now, func(n Advisory) bool {
			return slices.ContainsFunc(old, func(o Advisory) bool { return o.ID == n.ID && o.Library == n.Library })
		}), nil
	}
	return nil, NotRunError{"install " + strings.Join(missing, " or ") + " to have these dependencies audited"}
}

func (a Audit) run(ctx context.Context, t tool, place proc.Place) ([]Advisory, error) {
	var stdout, stderr bytes.Buffer
	place.Dir = filepath.Join(place.Dir, path.Dir(a.File))
	exit, err := proc.Run(ctx, proc.Command{Place: place, Args: t.args, Stdout: &stdout, Stderr: &stderr, Timeout: timeLimit})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, NotRunError{err.Error()}
	}
	advisories, err := t.read(stdout.Bytes())
	// The tools also exit with an error when they find an advisory.
	if exit.Code < 0 || !exit.OK() && len(advisories) == 0 {
		err = errors.New(cmp.Or(jsonError(stdout.Bytes()), lastWords(stderr.String()), lastWords(stdout.String()), exit.String()))
	}
	if err != nil {
		return nil, NotRunError{fmt.Sprintf("%s: %v", t.args[0], err)}
	}
	slices.SortFunc(advisories, func(a, b Advisory) int { return cmp.Or(cmp.Compare(a.Library, b.Library), cmp.Compare(a.ID, b.ID)) })
	return slices.CompactFunc(advisories, func(a, b Advisory) bool { return a.ID == b.ID && a.Library == b.Library }), nil
}

// lastWords returns the end of a tool's output, on one line.
func lastWords(text string) string {
	words := strings.Fields(text)
	return fmt.Sprintf("%.400s", strings.Join(words[max(0, len(words)-40):], " "))
}
