package refusal_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/refusal"
	"github.com/symphony/symphony/internal/run"
)

var reporter = refusal.Reporter{
	Environ: []string{"HOME=/home/ann"}, Checkout: "/home/ann/shop",
	Mask: strings.NewReplacer("Hunter2", "[masked]").Replace,
}

func describe(access proc.Access, target string) run.SandboxRefusal {
	w := reporter.Watch(proc.Place{}, "the gate test")
	w.Place.Refused(proc.Refusal{Access: access, Target: target})
	return w.End()[0]
}

func TestAdvice(t *testing.T) {
	const none, credentials = "No setting can allow that.", "It may hold credentials, and agents could then read it. "
	for _, c := range []struct {
		access       proc.Access
		target, want string
	}{
		{proc.AccessNetwork, "127.0.0.1:5432", `To allow it: sandbox: {network: ["localhost:5432"]}`},
		{proc.AccessNetwork, "*.com", none},
		{proc.AccessNetwork, `x"], write: ["/`, none},
		{proc.AccessNetwork, "Hunter2.example.com:443", none},
		{proc.AccessNetwork, "169.254.169.254:80", `Cloud machines get their credentials there, and agents could then read them. To allow it: sandbox: {network: ["169.254.169.254:80"]}`},
		{proc.AccessRead, "/home/ann/data/a b.csv", `To allow it: sandbox: {read: ["~/data/a b.csv"]}`},
		{proc.AccessRead, "/home/anna/data", `To allow it: sandbox: {read: ["/home/anna/data"]}`},
		{proc.AccessWrite, "~/.cache/tool", `Create it first, since only what exists can be allowed. To allow it: sandbox: {write: ["~/.cache/tool"]}`},
		{proc.AccessRead, "/home/ann/.ssh/config", credentials + `To allow it: sandbox: {read: ["~/.ssh/config"]}`},
		{proc.AccessRead, "/home/ann/.cache/../.unheard-of", credentials + `To allow it: sandbox: {read: ["~/.unheard-of"]}`},
		{proc.AccessRead, "/home/ann", credentials + `To allow it: sandbox: {read: ["~"]}`},
		{proc.AccessRead, "/", credentials + `To allow it: sandbox: {read: ["/"]}`},
		{proc.AccessRead, "/srv/other/.env.local", credentials + `To allow it: sandbox: {read: ["/srv/other/.env.local"]}`},
		{proc.AccessWrite, "~/.bashrc", `It may hold credentials or your settings, and agents could then read and change it. Create it first, since only what exists can be allowed. To allow it: sandbox: {write: ["~/.bashrc"]}`},
		{proc.AccessWrite, "/usr", `To allow it: sandbox: {write: ["/usr"]}`},
		{proc.AccessSocket, "/run/docker.sock", `Agents could then use the program behind it, which runs outside the sandbox. To allow it: sandbox: {sockets: ["/run/docker.sock"]}`},
		{proc.AccessSocket, "@abstract", none},
		{proc.AccessRead, "/srv/*", none},
		{proc.AccessRead, "/srv/Hunter2", none},
		{proc.AccessRead, "/" + strings.Repeat("long", 100), none},
	} {
		r := describe(c.access, c.target)
		if r.Advice() != c.want || strings.Contains(strings.ToLower(r.Target), "hunter2") || len(r.Target) > 310 {
			t.Errorf("%s %q is shown as %q, with the advice\n%s\nwant\n%s", c.access, c.target, r.Target, r.Advice(), c.want)
		}
	}
}

func TestASettingAllowsItsTargetAndNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 5))
	pieces := []string{"a", " ", `"`, `'`, `\`, "]", "}", ", ", ": ", " #", "\n", "\t", "\x1b[2J", "\x7f", "\u0085", "\u2028", "\u202e", "é", "😀", "\U000e0001", "$HOME", "~", "&", "\xff"}
	var settings int
	for range 2000 {
		target := "/srv/x"
		for range random.IntN(6) {
			target += pieces[random.IntN(len(pieces))]
		}
		r := describe(proc.AccessRead, target)
		if strings.ContainsFunc(r.Target+r.Setting, func(c rune) bool { return !unicode.IsPrint(c) }) {
			t.Fatalf("%q is shown with characters that do not print: %q", target, r.Target+r.Setting)
		}
		if r.Setting == "" {
			continue
		}
		settings++
		var read struct {
			Sandbox map[string][]string `json:"sandbox"`
		}
		_, err := document.Read("settings", []byte(r.Setting), &read)
		if got := read.Sandbox["read"]; err != nil || len(read.Sandbox) != 1 || len(got) != 1 || got[0] != target {
			t.Fatalf("the setting for %q is %s, which reads as %q (%v)", target, r.Setting, read.Sandbox, err)
		}
	}
	if settings < 1000 {
		t.Errorf("only %d targets had a setting", settings)
	}
}

// echo is a sandbox that has refused whatever follows "denied " on a line.
type echo struct{ proc.Sandbox }

func (echo) Refusals(_ proc.Place, output string) (refusals []proc.Refusal) {
	for line := range strings.SplitSeq(output, "\n") {
		if path, ok := strings.CutPrefix(line, "denied "); ok {
			refusals = append(refusals, proc.Refusal{Access: proc.AccessRead, Target: path})
		}
	}
	return refusals
}

func TestOutputIsReadInWholeLinesAndEachRefusalIsToldOnce(t *testing.T) {
	var found []string
	r := reporter
	r.Found = func(refused run.SandboxRefusal) { found = append(found, refused.Target) }
	w := r.Watch(proc.Place{Sandbox: echo{}}, "setup")
	for _, part := range []string{"den", "ied /a", "/b\ndenied /a/b\ndenied /c"} {
		fmt.Fprint(w, part)
	}
	if first, second := w.TakeNew(), w.TakeNew(); len(first) != 1 || len(second) != 0 {
		t.Errorf("the news are %v, and then %v", first, second)
	}
	if w.End(); fmt.Sprint(found) != "[/a/b /c]" {
		t.Errorf("found %v", found)
	}
}

func TestTelemetryIsLeftOutOfExplanations(t *testing.T) {
	refusals := []run.SandboxRefusal{describe(proc.AccessNetwork, "statsig.anthropic.com:443"), describe(proc.AccessNetwork, "example.com:443")}
	want := "red\nThe sandbox kept the gate test from connecting to example.com:443. To allow it: sandbox: {network: [\"example.com:443\"]}"
	if got := refusal.Explain("red\n", refusals); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
