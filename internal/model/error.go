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

// Error is a failed call to a model's server. Its text says how to fix the problem, if there is a fix.
type Error struct {
	Kind Kind

	text   string
	status int
	// temporary is set if the call is worth retrying. retryAfter is the delay that the server asked for, if
	// any.
	temporary  bool
	retryAfter time.Duration
}

func (e *Error) Error() string { return e.text }

// Kind classifies an [Error], so that the caller can decide what to do.
type Kind int

// The kinds of error.
const (
	ServerFailed      Kind = iota // the server or the network failed
	TimedOut                      // the server sent nothing for [Config.Silence]
	RateLimited                   // the server asks for the call to be made later
	Denied                        // a wrong key or model name, or an unpaid bill, which a person must fix
	TooLong                       // the conversation does not fit the model
	ImagesUnsupported             // the model does not accept images
	Invalid                       // the server will never accept this request
)

// errUnfinished means that a stream ended before its last event.
var errUnfinished = errors.New("the reply broke off")

// These patterns classify errors that have no HTTP status of their own. A plain rate limit may mention
// "billing" and "quota", so neither word alone means that a bill is unpaid.
var (
	saysUnpaid      = regexp.MustCompile(`(?i)insufficient_quota|credit.balance|spend.limit|API usage limit|billing_|organization_on_hold`)
	saysBadKey      = regexp.MustCompile(`(?i)API.key.(not valid|invalid)|(valid|incorrect).API.key|authentication_error`)
	saysTooLong     = regexp.MustCompile(`(?i)context.(length|window|size|limit)|(prompt|input) is too long|request.too.large|exceeds the maximum number of tokens`)
	saysNoImages    = regexp.MustCompile(`(?i)image_url|multimodal|support\w* (for )?image|image\w* (input\w* )?(is |are )?not supported`)
	saysRateLimited = regexp.MustCompile(`(?i)rate.limit|overloaded|slow_down|"code":\s*(429|503)`)
	saysInvalid     = regexp.MustCompile(`invalid_|_policy`)
)

const statusOverloaded = 529

// parseError classifies an error response. For an error inside a stream, status is 200.
func (s server) parseError(status int, body string) *Error {
	var (
		e        = &Error{status: status}
		fix      string
		streamed = status == http.StatusOK
	)
	switch {
	case status == http.StatusPaymentRequired, saysUnpaid.MatchString(body):
		e.Kind, fix = Denied, "add credit or raise the spending limit of the account behind "+s.keyName
	case s.withheld && (status == http.StatusUnauthorized || status == http.StatusForbidden || saysBadKey.MatchString(body)):
		e.Kind, fix = Denied, s.withheldReason()
	case status == http.StatusUnauthorized, saysBadKey.MatchString(body):
		e.Kind, fix = Denied, "set "+s.keyName+" to a key that this server accepts"
	case status == http.StatusForbidden:
		e.Kind, fix = Denied, "set "+s.keyName+" to a key that may use this model"
	case status == http.StatusRequestEntityTooLarge, saysTooLong.MatchString(body):
		e.Kind = TooLong
	case saysNoImages.MatchString(body):
		e.Kind = ImagesUnsupported
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status/100 == 3, strings.Contains(body, "model_not_found"):
		e.Kind, fix = Denied, "correct the agent's model or url"
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable, status == statusOverloaded,
		streamed && saysRateLimited.MatchString(body):
		e.Kind, e.temporary = RateLimited, true
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status/100 == 5,
		streamed && !saysInvalid.MatchString(body):
		e.Kind, e.temporary = ServerFailed, true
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

// messageOf extracts the message from an error's body. Servers put it in different fields.
func messageOf(body string) string {
	var message string
	for _, found := range gjson.GetMany(body, "error.message", "0.error.message", "message", "error") {
		message = cmp.Or(message, found.Str)
	}
	return strings.TrimSpace(cmp.Or(message, body))
}

// redact removes the key from a server's message, to keep it out of the event log. A short key is left
// alone: it is a placeholder for a local server, and would match ordinary words.
func (s server) redact(text string) string {
	if len(s.key) < 12 {
		return text
	}
	return strings.ReplaceAll(text, s.key, "$"+s.keyName)
}

// streamError is the body of an error event.
type streamError string

func (e streamError) Error() string { return string(e) }

// asError converts any error from an SDK to an [Error].
func (s server) asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if body, ok := errors.AsType[streamError](err); ok {
		return s.parseError(http.StatusOK, string(body))
	}
	return &Error{Kind: ServerFailed, temporary: true, text: fmt.Sprintf("call %s: %v", s.host, err)}
}
