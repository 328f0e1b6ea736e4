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

// outcome says how a turn ended, and why. The zero value means that the turn is still running.
type outcome struct {
	ending run.Ending
	detail string
}

// deadlines are a turn's three time limits. A total of zero means no limit.
type deadlines struct{ startup, silence, total time.Duration }

// activity is the state of a program that the deadlines depend on.
type activity struct {
	opened bool
	// quiet is the time since the program's last message, or zero while one of its tools runs.
	quiet time.Duration
}

// exceeded returns the outcome for a deadline that has passed, or the zero outcome if none has.
func (d deadlines) exceeded(elapsed time.Duration, a activity) outcome {
	switch {
	case d.total > 0 && elapsed > d.total:
		return outcome{run.TimedOut, fmt.Sprintf("the agent did not finish within %s", d.total)}
	case !a.opened && elapsed > d.startup:
		return outcome{run.TimedOut, fmt.Sprintf("the agent did not open a session within %s: run it by hand to see whether it waits for a login", d.startup)}
	case a.opened && a.quiet > d.silence:
		return outcome{run.TimedOut, fmt.Sprintf("the agent said nothing for %s", d.silence)}
	}
	return outcome{}
}

// reply is what a program did in answer to one prompt.
type reply struct {
	// acted is set if the agent said or did anything.
	acted    bool
	lastText string
	// refusals are the reasons for refused permissions, since the agent last said or did anything.
	refusals []string
	// failed is set if Codex reported a system error. That is the only sign that its last message is an error
	// from the provider.
	failed bool
}

func (r reply) outcome(stop sdk.StopReason, signInAdvice string) outcome {
	switch {
	case r.failed:
		return programError{text: cmp.Or(strings.TrimSpace(r.lastText), "the model call failed")}.outcome(signInAdvice)
	case stop == sdk.StopReasonRefusal:
		return outcome{run.Errored, "the model refused the task"}
	case stop != sdk.StopReasonEndTurn:
		return outcome{run.Errored, fmt.Sprintf("the agent stopped before it was done (%s)", stop)}
	case !r.acted:
		return outcome{run.Errored, "the agent ended its turn without saying or doing anything"}
	}
	return outcome{ending: run.Finished}
}

// programError is an error that a program reported. Usually the program is passing on an error from its
// model provider.
type programError struct {
	// status is the provider's HTTP status, or zero if it is not known.
	status int
	text   string
}

// Codes of JSON-RPC errors.
const (
	authRequired  = -32000
	internalError = -32603
)

func programErrorOf(err *sdk.RequestError, lastText string) programError {
	f := programError{text: strings.TrimPrefix(err.Message, "Internal error: ")}
	if len(err.Data) > 0 && string(err.Data) != "null" {
		f.text += " " + string(err.Data)
	}
	switch {
	case err.Code == authRequired:
		f.status = http.StatusUnauthorized
		// Claude Code gives the reason in an ordinary message.
		if words := strings.TrimSpace(lastText); saysBadLogin.MatchString(words) && len(words) < 200 {
			f.text += ": " + words
		}
	case err.Code >= 400 && err.Code < 600: // Gemini uses the HTTP status as the code.
		f.status = err.Code
	}
	return f
}

// These patterns classify an error by its text, because programs pass on little else.
var (
	statedStatus       = regexp.MustCompile(`(?i)(?:status|error|code|rejected)\W{1,3}([45]\d\d)\b`)
	saysTemporaryLimit = regexp.MustCompile(`(?i)retry in|try again (at|in)|\bresets\b|usage limit|per.?minute`)
	saysBilling        = regexp.MustCompile(`(?i)billing|insufficient.(quota|credit|balance|funds)|credit balance|payment required|account_on_hold`)
	saysUnknownModel   = regexp.MustCompile(`(?i)not_found_error|(unknown|invalid|unsupported) model|model.{0,80}(not.?found|not exist|not supported)`)
	saysBadLogin       = regexp.MustCompile(`(?i)api.?key|authenticat|unauthori[sz]ed|\blog.?in\b|oauth|verification_required|credential`)
	saysBusy           = regexp.MustCompile(`(?i)rate.?limit|too many requests|overloaded|resource.exhausted|high demand|at capacity`)
)

// outcome classifies the error as a rate limit, a problem that a person must fix, or an ordinary failure.
func (f programError) outcome(signInAdvice string) outcome {
	status := f.status
	if stated := statedStatus.FindStringSubmatch(f.text); status == 0 && stated != nil {
		status, _ = strconv.Atoi(stated[1])
	}
	denied := func(remedy string) outcome {
		return outcome{run.Denied, strings.TrimRight(f.text, ". ") + ". " + remedy}
	}
	says := func(words *regexp.Regexp) bool { return words.MatchString(f.text) }
	switch {
	// The message for a temporary limit often advertises a more expensive plan, so it is tested before
	// billing.
	case says(saysTemporaryLimit) && status != http.StatusUnauthorized:
		return outcome{run.RateLimited, f.text}
	case says(saysBilling) || status == http.StatusPaymentRequired:
		return denied("Check the plan and billing of the account that pays.")
	case status == http.StatusTooManyRequests || status > http.StatusNotImplemented || says(saysBusy):
		return outcome{run.RateLimited, f.text}
	case says(saysUnknownModel) || status == http.StatusNotFound:
		return denied("Check the agent's `model` and `url`, or the program's own settings.")
	case says(saysBadLogin) || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return denied("To fix that, " + signInAdvice + ".")
	}
	return outcome{run.Errored, f.text}
}
