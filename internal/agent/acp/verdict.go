package acp

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/run"
)

// verdict is how a turn ended, and why. Its zero value is a turn still under way.
type verdict struct {
	ending run.Ending
	detail string
}

// deadlines are a turn's three limits. A total of zero is none.
type deadlines struct{ startup, silence, total time.Duration }

// activity is what the deadlines need to know of a program.
type activity struct {
	opened bool
	// quiet is the time since its last message, or zero while one of its tools runs.
	quiet time.Duration
}

func (d deadlines) check(elapsed time.Duration, a activity) verdict {
	switch {
	case d.total > 0 && elapsed > d.total:
		return verdict{run.TimedOut, fmt.Sprintf("the agent did not finish within %s", d.total)}
	case !a.opened && elapsed > d.startup:
		return verdict{run.TimedOut, fmt.Sprintf("the agent did not open a session within %s: run it by hand to see whether it waits for a login", d.startup)}
	case a.opened && a.quiet > d.silence:
		return verdict{run.TimedOut, fmt.Sprintf("the agent said nothing for %s", d.silence)}
	}
	return verdict{}
}

// reply is what a program did in answer to one prompt.
type reply struct {
	// acted is whether it said or did anything.
	acted     bool
	lastWords string
	// refusals are those after which it said and did nothing more.
	refusals []string
	// failed is Codex's only sign that its last words are a provider's error.
	failed bool
}

func (r reply) verdict(stop sdk.StopReason, signIn string) verdict {
	switch {
	case r.failed:
		return fault{text: cmp.Or(strings.TrimSpace(r.lastWords), "the model call failed")}.verdict(signIn)
	case stop == sdk.StopReasonRefusal:
		return verdict{run.Errored, "the model refused the task"}
	case stop != sdk.StopReasonEndTurn:
		return verdict{run.Errored, fmt.Sprintf("the agent stopped before it was done (%s)", stop)}
	case !r.acted:
		return verdict{run.Errored, "the agent ended its turn without saying or doing anything"}
	}
	return verdict{ending: run.Finished}
}

// fault is an error of a program's, most often passed on from its provider.
type fault struct {
	// status is the provider's HTTP status, or zero if it is not known.
	status int
	text   string
}

// Codes of JSON-RPC errors.
const (
	authRequired  = -32000
	internalError = -32603
)

func faultOf(err *sdk.RequestError, lastWords string) fault {
	f := fault{text: strings.TrimPrefix(err.Message, "Internal error: ")}
	if len(err.Data) > 0 && string(err.Data) != "null" {
		f.text += " " + string(err.Data)
	}
	switch {
	case err.Code == authRequired:
		f.status = http.StatusUnauthorized
		// Claude Code gives the reason as a message.
		if words := strings.TrimSpace(lastWords); saysBadLogin.MatchString(words) && len(words) < 200 {
			f.text += ": " + words
		}
	case err.Code >= 400 && err.Code < 600: // Gemini
		f.status = err.Code
	}
	return f
}

// Programs pass on little but the words of their provider's error.
var (
	statedStatus = regexp.MustCompile(`(?i)(?:status|error|code|rejected)\W{1,3}([45]\d\d)\b`)
	passing      = regexp.MustCompile(`(?i)retry in|try again (at|in)|\bresets\b|usage limit|per.?minute`)
	billing      = regexp.MustCompile(`(?i)billing|insufficient.(quota|credit|balance|funds)|credit balance|payment required|account_on_hold`)
	unknownModel = regexp.MustCompile(`(?i)not_found_error|(unknown|invalid|unsupported) model|model.{0,80}(not.?found|not exist|not supported)`)
	saysBadLogin = regexp.MustCompile(`(?i)api.?key|authenticat|unauthori[sz]ed|\blog.?in\b|oauth|verification_required|credential`)
	busy         = regexp.MustCompile(`(?i)rate.?limit|too many requests|overloaded|resource.exhausted|high demand|at capacity`)
)

func (f fault) verdict(signIn string) verdict {
	status := f.status
	if stated := statedStatus.FindStringSubmatch(f.text); status == 0 && stated != nil {
		status, _ = strconv.Atoi(stated[1])
	}
	denied := func(remedy string) verdict {
		return verdict{run.Denied, strings.TrimRight(f.text, ". ") + ". " + remedy}
	}
	says := func(words *regexp.Regexp) bool { return words.MatchString(f.text) }
	switch {
	// A limit that passes by itself often advertises a dearer plan, so it comes before billing.
	case says(passing) && status != http.StatusUnauthorized:
		return verdict{run.RateLimited, f.text}
	case says(billing) || status == http.StatusPaymentRequired:
		return denied("Check the plan and billing of the account that pays.")
	case status == http.StatusTooManyRequests || status > http.StatusNotImplemented || says(busy):
		return verdict{run.RateLimited, f.text}
	case says(unknownModel) || status == http.StatusNotFound:
		return denied("Check the agent's `model` and `url`, or the program's own settings.")
	case says(saysBadLogin) || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return denied("To mend that, " + signIn + ".")
	}
	return verdict{run.Errored, f.text}
}
