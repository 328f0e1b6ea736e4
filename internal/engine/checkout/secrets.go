package checkout

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/symphony/symphony/internal/check"
	"github.com/symphony/symphony/internal/glob"
)

// envFiles are the names of files that hold NAME=value lines.
var envFiles = glob.Set{".env*", "*.env", ".dev.vars", ".npmrc", ".pypirc", "*.properties"}

// LearnSecrets makes the checker mask the secrets in a file that the settings copy into
// workspaces. Call it before any command can print them.
func LearnSecrets(checker *check.Checker, path string) {
	if envFiles.Match(filepath.Base(path)) {
		text, _ := os.ReadFile(path) // Copying the file reports any error.
		checker.RememberSecrets(strings.Split(string(text), "\n"))
	}
}
