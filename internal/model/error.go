package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Error is a call that came to nothing. Its text names the fix, where there is one.
type Error struct {
	Kind Kind

	text   string
	status int
	// passing faults are worth another try, after wait if the server gave one.
	passing bool
	wait    time.Duration
}

func (e *Error) Error() string { return e.text }

// Kind tells apart the errors that call for different answers.
type Kind int

// The kinds of error.
const (
	ServerFailed      Kind = iota // the server or the way to it failed
	TimedOut                      // the server stopped sending
	RateLimited                   // it says "later"
	Denied                        // a wrong key, name or bill: only a person can help
	TooLong                       // the conversation does not fit the model
	ImagesUnsupported             // the model takes no images
	Invalid                       // the server will never accept this request
)

// errUnfinished is a stream that ended before its last event.
var errUnfinished = errors.New("the reply broke off")

// Servers give these faults no status of their own, so the words decide. A plain
// rate limit may speak of "billing" and "quota", so neither word is enough.
var (
	saysUnpaid  = regexp.MustCompile(`(?i)insufficient_quota|credit.balance|spend.limit|API usage limit|billing_|organization_on_hold`)
	saysBadKey  = regexp.MustCompile(`(?i)API.key.(not valid|invalid)|(valid|incorrect).API.key|authentication_error`)
	saysTooLong = regexp.MustCompile(`(?i)context.(length|window|size|limit)|(prompt|input) is too long|request.too.large|exceeds the maximum number of tokens`)
	saysBlind   = regexp.MustCompile(`(?i)image_url|multimodal|support\w* (for )?image|image\w* (input\w* )?(is |are )?not supported`)
	saysLater   = regexp.MustCompile(`(?i)rate.limit|overloaded|slow_down|"code":\s*(429|503)`)
	saysInvalid = regexp.MustCompile(`invalid_|_policy`)
)

const statusOverloaded = 529

// refusal makes sense of an error's body. One inside a stream has the status 200.
func (s server) refusal(status int, body string) *Error {
	var (
		e        = &Error{status: status}
		fix      string
		streamed = status == http.StatusOK
	)
	switch {
	case status == http.StatusPaymentRequired, saysUnpaid.MatchString(body):
		e.Kind, fix = Denied, "add credit or raise the spending limit of the account behind "+s.keyName
	case s.withheld && (status == http.StatusUnauthorized || status == http.StatusForbidden || saysBadKey.MatchString(body)):
		e.Kind, fix = Denied, s.withholding()
	case status == http.StatusUnauthorized, saysBadKey.MatchString(body):
		e.Kind, fix = Denied, "set "+s.keyName+" to a key that this server accepts"
	case status == http.StatusForbidden:
		e.Kind, fix = Denied, "set "+s.keyName+" to a key that may use this model"
	case status == http.StatusRequestEntityTooLarge, saysTooLong.MatchString(body):
		e.Kind = TooLong
	case saysBlind.MatchString(body):
		e.Kind = ImagesUnsupported
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status/100 == 3, strings.Contains(body, "model_not_found"):
		e.Kind, fix = Denied, "correct the agent's model or url"
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable, status == statusOverloaded,
		streamed && saysLater.MatchString(body):
		e.Kind, e.passing = RateLimited, true
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status/100 == 5,
		streamed && !saysInvalid.MatchString(body):
		e.Kind, e.passing = ServerFailed, true
	default:
		e.Kind = Invalid
	}

	how := fmt.Sprintf("answered %d", status)
	if streamed {
		how = "broke off its reply"
	}
	e.text = fmt.Sprintf("%s %s: %.500q", s.host, how, s.redact(messageOf(body)))
	if fix != "" {
		e.text += "; " + fix
	}
	return e
}

// messageOf finds the sentence in an error's body, wherever this server puts it.
func messageOf(body string) string {
	var message string
	for _, found := range gjson.GetMany(body, "error.message", "0.error.message", "message", "error") {
		message = cmp.Or(message, found.Str)
	}
	return strings.TrimSpace(cmp.Or(message, body))
}

// redact keeps a key that a server quotes out of the event log. A short one is
// a placeholder for a local server, and would match other words.
func (s server) redact(text string) string {
	if len(s.key) < 12 {
		return text
	}
	return strings.ReplaceAll(text, s.key, "$"+s.keyName)
}

// streamError is the body of an error event.
type streamError string

func (e streamError) Error() string { return string(e) }

// explain makes an [Error] of whatever an API returned.
func (s server) explain(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if body, ok := errors.AsType[streamError](err); ok {
		return s.refusal(http.StatusOK, string(body))
	}
	return &Error{Kind: ServerFailed, passing: true, text: fmt.Sprintf("call %s: %v", s.host, err)}
}
