package checkout

import (
	"fmt"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/workspace"
	"github.com/symphony/symphony/internal/workspace/toolchain"
)

// ToolsDigest returns a digest of the sandbox's settings, and of the installed programs that a toolchain may run.
func (p Preparer) ToolsDigest(chain gatespec.Toolchain) string {
	return toolchain.InstalledDigest(p.UserEnv, Commands(chain)...) + SandboxDigest(p.Settings.Sandbox)
}

// SandboxDigest returns a digest of the sandbox's settings. It is empty for the default settings.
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
