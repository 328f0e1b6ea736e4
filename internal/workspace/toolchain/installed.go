package toolchain

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// toolStateFiles are the files that decide what a program on the PATH does: the versions among which a
// version manager's shims choose, and the user's settings for each tool.
const toolStateFiles = `$GOENV $GOROOT/VERSION $JAVA_HOME/release /var/lib/dpkg/status /var/lib/rpm/rpmdb.sqlite /var/lib/pacman/local /opt/homebrew/opt
	$RUSTUP_HOME/settings.toml $RUSTUP_HOME/toolchains/*/bin/* $CARGO_HOME/config $CARGO_HOME/config.toml
	$PYENV_ROOT/version $PYENV_ROOT/versions/*/bin $RBENV_ROOT/version $RBENV_ROOT/versions/*/bin
	~/.tool-versions $ASDF_DATA_DIR/installs/*/* $XDG_CONFIG_HOME/mise/*.toml $MISE_DATA_DIR/installs/*/* $VOLTA_HOME/tools/user/*
	~/.local/lib/python*/site-packages $PYENV_ROOT/versions/*/lib/python*/site-packages
	~/.npmrc ~/.m2/settings.xml $GRADLE_USER_HOME/gradle.properties`

// InstalledDigest returns a digest that changes when a tool is installed, upgraded, removed or configured.
// It covers the programs on the PATH of env, and the programs that env or the commands name by an absolute
// path.
func InstalledDigest(env []string, commands ...string) string {
	hash := sha256.New()
	note := func(path string, onlyPrograms bool) {
		if info, err := os.Stat(path); err == nil && (!onlyPrograms || info.Mode().IsRegular() && info.Mode()&0o111 != 0) {
			// Package stores give all files the same time, so a link's target is hashed too.
			target, _ := os.Readlink(path)
			fmt.Fprintln(hash, path, target, info.Size(), info.ModTime().UnixNano())
		}
	}
	patterns := proc.ExpandAll(env, "/", strings.Fields(toolStateFiles)...)
	path, _ := proc.LookupEnv("PATH", env)
	seen := map[string]bool{}
	for _, dir := range filepath.SplitList(path) {
		resolved, err := filepath.EvalSymlinks(dir)
		if err != nil || !filepath.IsAbs(dir) || seen[resolved] {
			continue
		}
		seen[resolved] = true
		entries, _ := os.ReadDir(resolved)
		for _, e := range entries {
			note(filepath.Join(resolved, e.Name()), true)
		}
		patterns = append(patterns, filepath.Join(dir, "..", "lib", "python*", "*-packages"))
	}
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			note(file, false)
		}
	}
	text := strings.Join(env, " ") + " " + strings.Join(commands, " ")
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n:;=&|<>()'\"", r) }) {
		if file := proc.Expand(env, "", word); filepath.IsAbs(file) {
			note(file, true)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
