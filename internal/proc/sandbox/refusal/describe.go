package refusal

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/host"
	"github.com/symphony/symphony/internal/run"
)

// maxTarget is in bytes. It has room for the longest host name.
const maxTarget = 300

// describe makes a refusal fit to show. An agent chooses the target, so it may be any text.
func (r Reporter) describe(refused proc.Refusal) run.SandboxRefusal {
	described := run.SandboxRefusal{Access: string(refused.Access)}
	target, nameable := refused.Target, false
	if refused.Access == proc.AccessNetwork {
		if h, err := host.Parse(target); err == nil && !h.Wildcard() {
			target, nameable, described.Risk, described.Background = h.String(), true, hostRisk(h), background.Covers(h)
		}
	} else if path := r.locate(target); path != "" {
		target, nameable = r.shorten(path), !strings.Contains(path, "*") // The settings take no patterns.
		described.Risk = pathRisk(refused.Access, path, target, r.home())
		if _, err := os.Lstat(path); err != nil && refused.Access == proc.AccessWrite {
			described.Risk = strings.TrimSpace(described.Risk + " Create it first, since only what exists can be allowed.")
		}
	}

	shown := target
	if r.Mask != nil {
		if shown = r.Mask(target); shown == target && r.Mask(refused.Target) != refused.Target {
			shown = r.Mask(refused.Target) // Tidying the target has changed the secret in it.
		}
	}
	if len(shown) > maxTarget {
		shown = strings.ToValidUTF8(shown[:maxTarget], "") + "…"
	}
	// YAML reads Go's escapes the same way, for valid UTF-8.
	quoted := strconv.Quote(shown)
	if described.Target = quoted[1 : len(quoted)-1]; nameable && shown == target && utf8.ValidString(target) {
		described.Setting = r.setting(refused.Access, quoted)
	} else {
		described.Risk = ""
	}
	return described
}

func (r Reporter) setting(access proc.Access, value string) string {
	keys := r.Under
	if keys == nil {
		keys = []string{"sandbox"}
	}
	return fmt.Sprintf("%s: {%s: [%s]%s", strings.Join(keys, ": {"), access, value, strings.Repeat("}", len(keys)))
}

// locate returns the absolute path that a target names, or "" for an abstract socket.
func (r Reporter) locate(target string) string {
	path := proc.Expand(r.Environ, r.Checkout, target)
	if strings.HasPrefix(target, "@") || strings.ContainsRune(target, 0) || !filepath.IsAbs(path) {
		return ""
	}
	return filepath.Clean(path)
}

func (r Reporter) home() string { return proc.Expand(r.Environ, "", "~") }

// shorten writes ~ for the home, so that the setting works for others too.
func (r Reporter) shorten(path string) string {
	if home := r.home(); len(home) > 1 && proc.Within(path, home) {
		return "~" + strings.TrimPrefix(path, home)
	}
	return path
}

var credentialName = regexp.MustCompile(`(?i)/\.env|/id_|/\.(git|ssh|aws|gnupg|kube|docker|netrc|npmrc)(/|$)|\.(pem|p12|pfx|jks|kdbx|tfstate|tfvars)$|` +
	`secret|credential|token|passw|private|auth|key|shadow|^/proc/|^/etc/ssh`)

// pathRisk says what allowing a path would expose. No list of credentials is complete, so it also warns
// about every place in which programs keep their settings.
func pathRisk(access proc.Access, path, short, home string) string {
	settings := (strings.HasPrefix(short, "~/.") || strings.HasPrefix(short, "~/Library")) && !proc.Within(short, "~/.cache") && !proc.Within(short, "~/Library/Caches")
	switch {
	case access == proc.AccessSocket:
		return "Agents could then use the program behind it, which runs outside the sandbox."
	case !settings && !proc.Within(home, path) && !credentialName.MatchString(short):
		return ""
	case access == proc.AccessWrite:
		return "It may hold credentials or your settings, and agents could then read and change it."
	default:
		return "It may hold credentials, and agents could then read it."
	}
}

func hostRisk(h host.Host) string {
	ip, _ := h.IP()
	if ip.IsLinkLocalUnicast() || strings.HasPrefix(h.Name, "metadata") || slices.Contains([]string{"fd00:ec2::254", "100.100.100.200"}, h.Name) {
		return "Cloud machines get their credentials there, and agents could then read them."
	}
	return ""
}

// background are the hosts that agent programs and toolchains try by themselves, for
// telemetry, feature flags and update checks. A host that also serves work, such as
// github.com, does not belong here.
var background = func() (hosts host.List) {
	for name := range strings.FieldsSeq(`
		statsig.anthropic.com statsigapi.net *.statsigapi.net *.statsig.com cdn.growthbook.io downloads.claude.ai
		ab.chatgpt.com play.googleapis.com models.dev models.opencode.ai
		*.ingest.sentry.io *.ingest.us.sentry.io *.logs.datadoghq.com *.logs.us5.datadoghq.com *.i.posthog.com api.segment.io
		clients2.google.com update.googleapis.com redirector.gvt1.com optimizationguide-pa.googleapis.com content-autofill.googleapis.com
		telemetry.go.dev telemetry.nextjs.org telemetry.vercel.com telemetry.astro.build telemetry.nuxt.com
		checkpoint.prisma.io checkpoint-api.hashicorp.com scarf.sh *.scarf.sh dc.services.visualstudio.com mise-versions.jdx.dev`) {
		hosts = append(hosts, host.New(name, 0))
	}
	return hosts
}()
