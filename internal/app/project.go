package app

import (
	"cmp"
	"errors"
	"path/filepath"
	"sync/atomic"

	"github.com/symphony/symphony/internal/codemap"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/proc"
)

// Project says where a user's repository and settings are. Its methods load no more than they need.
type Project struct {
	// Dir is any folder of the repository.
	Dir string
	// SettingsFile, if set, is read in place of the checkout's symphony.yaml.
	SettingsFile string
	Environ      []string
	// Pages, if set, is the URL prefix of runs' pages in the dashboard. Notifications link to those pages.
	Pages string
	// SandboxOptional turns the sandbox off if it does not work on this machine.
	SandboxOptional bool

	// hadSettings is nil outside a server. It records that the server has read settings from a file.
	hadSettings *atomic.Bool
	// forgeRemote is set by [App.UseForge]. An app shares it with the apps that are loaded from it.
	forgeRemote *atomic.Pointer[git.Remote]
}

// Getenv returns the value of one of the user's environment variables.
func (p Project) Getenv(name string) string {
	value, _ := proc.LookupEnv(name, p.Environ)
	return value
}

// Home returns the folder that holds workspaces and installed adapters.
func (p Project) Home() (string, error) {
	state := p.Getenv("XDG_STATE_HOME")
	if state == "" && p.Getenv("HOME") != "" {
		state = filepath.Join(p.Getenv("HOME"), ".local", "state")
	}
	if state == "" && p.Getenv("SYMPHONY_HOME") == "" {
		return "", errors.New("there is nowhere to put workspaces: set SYMPHONY_HOME or HOME")
	}
	return filepath.Abs(cmp.Or(p.Getenv("SYMPHONY_HOME"), filepath.Join(state, "symphony")))
}

// CodeMap opens a repository's code map.
func CodeMap(repo *git.Repo) *codemap.Index {
	return codemap.Open(repo, filepath.Join(StoreDir(repo), "codemap"))
}

// ReadSettings reads the settings as they are now. Once a server has read them from a file, that file must
// exist. Otherwise a `git stash -u` in the checkout would lift the daily budget.
func (p Project) ReadSettings(repo *git.Repo) (config.Settings, error) {
	settings, err := config.Load(p.settingsPath(repo), p.SettingsFile != "" || p.hadSettings != nil && p.hadSettings.Load())
	if p.hadSettings != nil && settings.Text != "" {
		p.hadSettings.Store(true)
	}
	return settings, err
}

func (p Project) settingsPath(repo *git.Repo) string {
	return cmp.Or(p.SettingsFile, filepath.Join(repo.Root, config.FileName))
}
