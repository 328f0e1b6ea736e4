package config

import (
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/document"
)

// Sandbox says how agents and gates are confined. In the file, true stands for
// the default and false for no confinement.
type Sandbox struct {
	Off bool `json:"-"`
	// Write and Read are further paths that commands may use, and Hide those that
	// they may not read. Each may begin with ~ or a $VARIABLE.
	Write []string `json:"write"`
	Read  []string `json:"read"`
	Hide  []string `json:"hide"`
	// Wrap is a shell script that runs "$@" in a container, in place of the built-in sandbox.
	Wrap string `json:"wrap"`
}

// FromShorthand reads true and false.
func (s *Sandbox) FromShorthand(text string) error {
	on, ok := document.Bool(text)
	if !ok {
		return fmt.Errorf("write true, false or paths such as {write: [~/.cache/tool]}, not %.60q", text)
	}
	s.Off = !on
	return nil
}

// Workers says how machines that share a store work together.
type Workers struct {
	// Remote is the git remote through which their commits travel.
	Remote string `json:"remote"`
	// Only keeps the process that owns a run from doing the jobs that no worker offers.
	Only bool `json:"only"`
}

func (c *checker) machines() {
	sandbox := c.source.At("sandbox")
	if c.Sandbox.Wrap != "" && !strings.Contains(c.Sandbox.Wrap, "$@") {
		c.Addf(sandbox.At("wrap"), `"wrap" must run the command that it is given, which is "$@"`)
	}
	if c.Sandbox.Wrap != "" && len(c.Sandbox.Hide) > 0 {
		c.Addf(sandbox.At("hide"), `"hide" has no effect beside "wrap": leave those paths out of the container`)
	}
	for key, paths := range map[string][]string{"write": c.Sandbox.Write, "read": c.Sandbox.Read, "hide": c.Sandbox.Hide} {
		for i, path := range paths {
			if strings.Contains(path, "*") {
				c.Addf(sandbox.At(key).Item(i), "%q takes files and folders, not a pattern such as %.60q", key, path)
			}
		}
	}
}
