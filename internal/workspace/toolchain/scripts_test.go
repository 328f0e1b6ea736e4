package toolchain_test

import (
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// Each line of an archive's comment is "COMMAND => FILES". The archive's other files must stay unprotected.
func TestScriptsAreFollowed(t *testing.T) {
	for _, name := range []string{"follow-make", "follow-shell"} {
		archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(archive.Comment)) {
			command, want, _ := strings.Cut(line, "=>")
			if got := strings.Join(toolchain.Scripts(command, repository(archive)), " "); got != strings.TrimSpace(want) {
				t.Errorf("%s: %s=> %s, want%s", name, command, got, want)
			}
		}
	}
}
