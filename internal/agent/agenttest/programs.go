package agenttest

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/symphony/symphony/internal/proc/tooltest"
)

// agentsVariable names the environment variable with the folder in which .ci/install-agents installed the
// programs.
const agentsVariable = "SYMPHONY_TEST_AGENTS"

// Key is the dummy API key in an [Environ].
const Key = "dummy-key"

// Programs lists the real agent programs, as `use` names them.
var Programs = []string{"claude", "codex", "gemini", "opencode"}

// Environ returns the whole environment of a user who has only these programs installed, with their
// adapters. The programs are set up to call model with a dummy key, and not to retry. HOME is new, and PATH
// has the system's programs but no other agent. Call Environ only after [Isolated] has returned true.
func Environ(t testing.TB, model *Model, programs ...string) []string {
	t.Helper()
	if !inNamespace() {
		t.Fatal("agent programs run only inside agenttest.Isolated")
	}
	if testing.Short() {
		t.Skip("agent programs are slow")
	}
	root := os.Getenv(agentsVariable)
	if root == "" {
		tooltest.Unavailable(t, "run .ci/install-agents DIR, and set "+agentsVariable+"=DIR")
	}
	home, bin := t.TempDir(), t.TempDir()
	env := []string{"HOME=" + home, "TMPDIR=" + t.TempDir(), "SHELL=/bin/bash", "LANG=C.UTF-8", "PATH=" + bin + ":" + systemPath(t)}
	for _, program := range programs {
		setUp, ok := setUps(model.URL)[program]
		if !ok {
			t.Fatalf("no agent program is called %q", program)
		}
		for name, file := range setUp.links {
			target := filepath.Join(root, name, "node_modules", file)
			if _, err := os.Stat(target); err != nil {
				t.Fatalf("%v: run .ci/install-agents %s", err, root)
			}
			must(t, os.Symlink(target, filepath.Join(bin, name)))
		}
		for name, text := range setUp.files {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
			must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
		}
		for _, dir := range setUp.leftoverDirs {
			if _, err := os.Lstat(dir); err != nil {
				t.Cleanup(func() { _ = syscall.Rmdir(dir) }) // Rmdir removes only an empty folder.
			}
		}
		env = append(env, setUp.env...)
	}
	return env
}

type setUp struct {
	// links maps a command to its file, under the node_modules of that name.
	links map[string]string
	// files are relative to HOME.
	files map[string]string
	env   []string
	// leftoverDirs lists the empty folders that the program can leave outside HOME and TMPDIR.
	leftoverDirs []string
}

func setUps(url string) map[string]setUp {
	platform := "linux-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	return map[string]setUp{
		"claude": {
			links: map[string]string{"claude": "@anthropic-ai/claude-code-" + platform + "/claude", "claude-agent-acp": ".bin/claude-agent-acp"},
			env: []string{
				"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + Key, "ANTHROPIC_MODEL=claude-sonnet-4-6",
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0", "DISABLE_TELEMETRY=1",
			},
		},
		"codex": {
			links: map[string]string{"codex": ".bin/codex", "codex-acp": ".bin/codex-acp"},
			files: map[string]string{".codex/config.toml": fmt.Sprintf(codexConfig, url)},
			env:   []string{"OPENAI_API_KEY=" + Key},
			// Codex leaves its sandbox's mount points behind when a command is stopped.
			leftoverDirs: []string{"/tmp/.git", "/tmp/.agents", "/tmp/.codex"},
		},
		"gemini": {
			links: map[string]string{"gemini": ".bin/gemini"},
			files: map[string]string{".gemini/settings.json": geminiSettings},
			env:   []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + Key, "GEMINI_MODEL=gemini-2.5-pro"},
		},
		"opencode": {
			links: map[string]string{"opencode": "opencode-" + platform + "/bin/opencode"},
			files: map[string]string{
				".config/opencode/opencode.json": fmt.Sprintf(opencodeConfig, url, Key),
				// OpenCode installs a plugin package at every start, unless these files say that it is
				// installed.
				".config/opencode/node_modules/.keep": "",
				".config/opencode/package-lock.json":  `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
			},
			env: []string{
				"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
				"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_CLAUDE_CODE=1",
			},
		},
	}
}

// Codex's tools depend on the model, so the model is pinned.
const codexConfig = `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {plugins = false, apps = false}

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 0
`

const geminiSettings = `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1}
}`

const opencodeConfig = `{
  "model": "scripted/model", "enabled_providers": ["scripted"],
  "provider": {"scripted": {
    "npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": %q},
    "models": {"model": {
      "limit": {"context": 200000, "output": 8000}, "cost": {"input": 3, "output": 15},
      "modalities": {"input": ["text", "image"], "output": ["text"]}
    }}
  }}
}`

// systemPath returns this process's PATH without any installed agent programs. A folder that holds one is
// replaced by a folder of links to its other programs.
func systemPath(t testing.TB) string {
	isAgent := func(entry os.DirEntry) bool {
		return slices.Contains(Programs, entry.Name()) || entry.Name() == "claude-agent-acp" || entry.Name() == "codex-acp"
	}
	dirs := filepath.SplitList(os.Getenv("PATH"))
	for i, dir := range dirs {
		entries, _ := os.ReadDir(dir) // PATH often names folders that do not exist.
		if slices.ContainsFunc(entries, isAgent) {
			dirs[i] = t.TempDir()
			for _, entry := range slices.DeleteFunc(entries, isAgent) {
				must(t, os.Symlink(filepath.Join(dir, entry.Name()), filepath.Join(dirs[i], entry.Name())))
			}
		}
	}
	return strings.Join(dirs, ":")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
