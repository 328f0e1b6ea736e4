package checkout

import (
	"fmt"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/workspace"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// ToolsDigest changes when any installed program changes that a toolchain may run, or when the
// sandbox's settings change.
func (p Preparer) ToolsDigest(chain gatespec.Toolchain) string {
	return toolchain.InstalledDigest(p.UserEnv, Commands(chain)...) + SandboxDigest(p.Settings.Sandbox)
}

// SandboxDigest changes when the sandbox's settings change. It is empty for the default settings.
func SandboxDigest(settings config.Sandbox) string {
	text := fmt.Sprintf("%+v", settings)
	if text == fmt.Sprintf("%+v", config.Sandbox{}) {
		return ""
	}
	return workspace.Digest(text)[:16]
}

// Commands returns the commands of a toolchain's setup steps, and then those of its gates.
func Commands(chain gatespec.Toolchain) (commands []string) {
	for _, step := range chain.Setup {
		commands = append(commands, step.Run)
	}
	for _, g := range chain.Gates {
		commands = append(commands, g.Run)
	}
	return commands
}
