package toolchain

import (
	"bytes"
	"strings"
)

// A manager is a JavaScript package manager.
type manager struct {
	name      string
	lockfiles []string
	settings  []string // other files that affect an install

	installLocked, installUnlocked, relock string
	// exec runs an installed program, and never downloads one.
	exec string
	// runInMembers is the format of a command that runs a script in each member
	// that has it, if the manager has such a command.
	runInMembers string
}

var (
	npm = manager{
		name:            "npm",
		lockfiles:       []string{"npm-shrinkwrap.json", "package-lock.json"},
		settings:        []string{".npmrc"},
		installLocked:   "npm ci",
		installUnlocked: "npm install --no-package-lock",
		relock:          "npm install --package-lock-only --ignore-scripts",
		exec:            "npx --no-install",
		runInMembers:    "npm run %s --workspaces --if-present",
	}
	pnpm = manager{
		name:            "pnpm",
		lockfiles:       []string{"pnpm-lock.yaml"},
		settings:        []string{".npmrc", "pnpm-workspace.yaml"},
		installLocked:   "pnpm install --frozen-lockfile",
		installUnlocked: "pnpm install --no-lockfile",
		relock:          "pnpm install --lockfile-only --no-frozen-lockfile",
		exec:            "pnpm exec",
		runInMembers:    "pnpm --recursive --if-present run %s",
	}
	yarnClassic = manager{
		name:            "yarn",
		lockfiles:       []string{"yarn.lock"},
		settings:        []string{".npmrc", ".yarnrc"},
		installLocked:   "yarn install --frozen-lockfile",
		installUnlocked: "yarn install --no-lockfile",
		relock:          "yarn install --ignore-scripts",
		exec:            "yarn run",
	}
	yarnBerry = manager{
		name:          "yarn",
		lockfiles:     []string{"yarn.lock"},
		settings:      []string{".yarnrc.yml"},
		installLocked: "yarn install --immutable",
		// Yarn Berry runs nothing without a lockfile, so this command does write one.
		installUnlocked: "yarn install --no-immutable",
		relock:          "yarn install --mode=update-lockfile",
		exec:            "yarn run",
		runInMembers:    "yarn workspaces foreach --all --topological-dev run %s",
	}
	bun = manager{
		name:            "bun",
		lockfiles:       []string{"bun.lock", "bun.lockb"},
		settings:        []string{".npmrc", "bunfig.toml"},
		installLocked:   "bun install --frozen-lockfile",
		installUnlocked: "bun install --no-save",
		relock:          "bun install --lockfile-only",
		exec:            "bun run",
		runInMembers:    "bun run --filter '*' %s",
	}
)

// managerOf returns a package's manager, according to package.json or else the lockfiles. npm's lockfile
// counts last, because people often commit it by accident.
func managerOf(in folder, m manifest) manager {
	yarn := yarnClassic
	named, version, _ := strings.Cut(m.PackageManager, "@")
	if named == "yarn" && version != "" {
		if !strings.HasPrefix(version, "1.") {
			yarn = yarnBerry
		}
	} else if in.has(".yarnrc.yml") || bytes.Contains(in.read("yarn.lock"), []byte("\n__metadata:")) {
		yarn = yarnBerry
	}
	managers := []manager{pnpm, yarn, bun, npm}
	for _, pm := range managers {
		if pm.name == named {
			return pm
		}
	}
	for _, pm := range managers {
		if in.first(pm.lockfiles...) != "" {
			return pm
		}
	}
	if in.has("pnpm-workspace.yaml") {
		return pnpm
	}
	return npm
}
