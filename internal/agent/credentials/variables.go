package credentials

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/model/apikey"
	"github.com/symphony/symphony/internal/proc"
)

var (
	// routingVariable matches the variables that say how to reach a model. If they stayed in the copied
	// settings, the agent would bypass the proxies.
	routingVariable = regexp.MustCompile(`(?i)^anthropic_|^(https?|all|no)_proxy$|^` + bedrockKey + `$`)
	// secretSetting matches a NAME=value pair that looks secret although an allowed pattern matches its name.
	// It also matches a URL that contains a login.
	secretSetting = regexp.MustCompile(`(?i)^\w*(token|secret|password|passphrase|key|headers)[_=]|://[^/\s]*@`)
)

// holdsVariables reports whether an object of this name, in any program's settings, sets environment variables.
func holdsVariables(name string) bool { return name == "env" || name == "environment" || name == "set" }

// cleanVariables removes environment variables from a copy of a program's settings. It keeps those that the
// agent would also get from the user's environment, and the program's own, which patterns match.
func (g *Grant) cleanVariables(settings object, patterns string) {
	eachObject("", settings, func(name string, variables object) {
		if !holdsVariables(name) {
			return
		}
		maps.DeleteFunc(variables, func(name string, value any) bool {
			setting := []string{fmt.Sprint(name, "=", value)}
			named := len(proc.Named(setting, slices.Concat(g.sharedVariables, g.agentVariables)...)) > 0
			allowed := len(proc.Allowed(setting, strings.Fields(patterns)...)) > 0 && !secretSetting.MatchString(setting[0])
			return !named && !allowed || apikey.IsKeyVariable(name) || routingVariable.MatchString(name)
		})
	})
}
