package tooltest

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A requirement says how to tell that a program or a feature is usable.
type requirement struct {
	// probe is a shell command that must succeed. The first version that it prints is checked.
	probe string
	// oldest and newest bound that version, and either may be empty. A newest of "2" allows every 2.x.
	oldest, newest string
	// needs names other requirements, which are checked first.
	needs []string
}

// requirements has a newest version for each program whose output or files the tests
// depend on. A program that is not listed only has to be on the PATH.
var requirements = map[string]requirement{
	"git":        {probe: "git --version", oldest: "2.39"},
	"git-lfs":    {probe: "git-lfs version", oldest: "3.3", newest: "3"},
	"ssh-keygen": {probe: "ssh-keygen -q -t ed25519 -N '' -f key; echo text | ssh-keygen -Y sign -n git -f key"},
	"make":       {probe: "make --version | grep GNU", oldest: "3.81"},
	"cc":         {probe: "echo 'int main(void) { return 0; }' > main.c; cc main.c"},
	"curl":       {probe: "curl --version", oldest: "7.88"},
	"jq":         {probe: "jq --version", oldest: "1.6", newest: "1"},
	"sqlite3":    {probe: "sqlite3 :memory: 'CREATE VIRTUAL TABLE t USING fts5(a); SELECT sqlite_version()'", oldest: "3.40"},
	"tmux":       {probe: "tmux -V", oldest: "3.3", newest: "3"},
	"ps":         {probe: "ps -o stat= -p $$"},
	"chromium":   {probe: "chromium --version", oldest: "120"},
	"mise":       {probe: "mise --version", oldest: "2026.4", newest: "2026"},

	"go":    {probe: "go version", oldest: "1.26"},
	"gofmt": {probe: "echo 'package p' | gofmt"},
	"cargo": {probe: "cargo --version; rustc --version", oldest: "1.85", needs: []string{"cc"}},
	"javac": {probe: "javac -version; java -version", oldest: "17"},
	"mvn":   {probe: "mvn --version | grep -o 'Maven [0-9][0-9.]*'; ls /usr/share/maven-repo/org/apache/maven/plugins/maven-compiler-plugin", oldest: "3.8", needs: []string{"javac"}},
	"junit": {probe: "junit --jars; junit --help", needs: []string{"javac"}},

	"node":   {probe: "node --version", oldest: "20.19", newest: "24"},
	"npm":    {probe: "npm --version", oldest: "10", newest: "11", needs: []string{"node"}},
	"pnpm":   {probe: "pnpm --version", oldest: "12.30", newest: "12", needs: []string{"node"}},
	"turbo":  {probe: "turbo --version", oldest: "2.11", newest: "2", needs: []string{"node"}},
	"tsc":    {probe: "tsc --version", oldest: "7.1", newest: "7", needs: []string{"node"}},
	"jest":   {probe: "jest --version", oldest: "30", newest: "30", needs: []string{"node"}},
	"vitest": {probe: "vitest --version", oldest: "4.1", newest: "4", needs: []string{"node"}},

	"python":  {probe: "python --version", oldest: "3.11", newest: "3"},
	"python3": {probe: "python3 --version", oldest: "3.11", newest: "3"},
	"pytest":  {probe: "pytest --version; python3 -m pytest --version", oldest: "7.2", newest: "8", needs: []string{"python3"}},
	// A virtualenv in which `pip install -e` and pytest work without a network.
	"venv": {
		probe: "python3 -m venv --system-site-packages --without-pip env; env/bin/python -c 'import setuptools, wheel, pip, pytest'",
		needs: []string{"pytest"},
	},

	"postgres": {probe: "postgres --version; " + sameMajorAsServer("initdb"), oldest: "15", newest: "18"},
	"psql":     {probe: sameMajorAsServer("psql"), needs: []string{"postgres"}},
	"pg_dump":  {probe: sameMajorAsServer("pg_dump"), needs: []string{"postgres"}},

	"root": {probe: `[ "$(id -u)" = 0 ]`},
	// A user namespace with a mount namespace, in which file systems can be mounted.
	"mounts": {probe: "mkdir disk; unshare -rm mount -t tmpfs none disk"},
	"bwrap":  {probe: "bwrap --version; bwrap --unshare-uts --ro-bind / / --dev /dev --proc /proc true", oldest: "0.8"},
	// .ci/install-agents installs it.
	"sandbox-runtime": {
		probe: `test -d '` + os.Getenv("SYMPHONY_TEST_AGENTS") + `/sandbox-runtime'; [ "$(uname)" = Darwin ] || bwrap --unshare-all --ro-bind / / true`,
		needs: []string{"node"},
	},
}

// sameMajorAsServer returns a command that succeeds if a program belongs to the PostgreSQL server on the PATH.
func sameMajorAsServer(program string) string {
	const major = ` --version | sed -n 's/[^0-9]*\([0-9][0-9]*\).*/\1/p'`
	return `[ "$(` + program + major + `)" = "$(postgres` + major + `)" ] || { echo it does not match the version of postgres >&2; false; }`
}

var versionPattern = regexp.MustCompile(`\d+(\.\d+)*`)

func (r requirement) checkVersion(output string) error {
	if r.oldest == "" && r.newest == "" {
		return nil
	}
	version := versionPattern.FindString(output)
	switch {
	case version == "":
		return fmt.Errorf("`%s` prints no version", r.probe)
	case compare(version, r.oldest) < 0:
		return fmt.Errorf("its version is %s, and the tests need %s or later", version, r.oldest)
	case compare(version, r.newest) > 0:
		return fmt.Errorf("its version is %s, and the tests know none later than %s.x", version, r.newest)
	}
	return nil
}

// compare compares a version with a bound, in as many parts as the bound has.
func compare(version, bound string) int {
	v, b := numbers(version), numbers(bound)
	return slices.Compare(v[:min(len(v), len(b))], b)
}

func numbers(version string) (parts []int) {
	for part := range strings.SplitSeq(version, ".") {
		if n, err := strconv.Atoi(part); err == nil {
			parts = append(parts, n)
		}
	}
	return parts
}

// checkLandlock asks the kernel for the version of Landlock, without which nothing is confined.
func checkLandlock() error {
	const createRuleset, askVersion = 444, 1
	if runtime.GOOS == "linux" {
		if version, _, errno := syscall.Syscall(createRuleset, 0, 0, askVersion); errno == 0 && version >= 2 {
			return nil
		}
	}
	return errors.New("the kernel does not offer it as Linux 5.19 and later can")
}
