package acp

var gemini = profile{
	use: "gemini", title: "Gemini CLI", npmPackage: "@google/gemini-cli",
	signIn: "run `gemini` and sign in, or export GEMINI_API_KEY",
	launch: launchGemini,
}

// launchGemini cannot raise the ten minutes that Gemini gives a team tool: only
// the user's, the workspace's or root's settings files can.
func launchGemini(s setup) (launch, error) {
	l := launch{
		args: []string{"--acp", "--allowed-mcp-server-names", teamServer},
		mode: "default",
		env: []string{
			"GEMINI_CLI_TRUST_WORKSPACE=true", // or it drops the team's server without a word
			"GEMINI_CLI_NO_RELAUNCH=true",     // a second Node process
			"GEMINI_PTY_INFO=child_process",   // A terminal would wrap its commands' output, and with it the paths of refused files.
			"NO_BROWSER=true",
		},
	}
	l.setIf("GEMINI_MODEL", s.cfg.Model)
	return l, nil
}
