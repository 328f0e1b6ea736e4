package acp

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/model/failure"
)

// otherProgram returns the profile of an ACP program of which Symphony knows only the command line.
func otherProgram(command []string) profile {
	return profile{
		use: filepath.Base(command[0]), title: "the ACP program `" + strings.Join(command, " ") + "`",
		hidesErrors:  true,
		signInAdvice: "sign in to it, or name the variable that holds its key in the agent's `env`",
		errors:       tableWith(nil),
		tools:        agent.ToolAccess{Route: agent.OverMCP},
		launch:       func(setup) (launch, error) { return launch{args: command[1:]}, nil },
	}
}

// errorTable says what a program's errors mean.
type errorTable = failure.Table[meaning]

// noStatus selects the errors that came without an HTTP status.
var noStatus = []int{0}

// saysNetwork matches what the HTTP clients of Node, Bun, Python, Rust and Go say when the network is down.
var saysNetwork = failure.Words(`\bE(CONNREFUSED|CONNRESET|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH|HOSTUNREACH|NETDOWN)\b|` +
	`connection.?(refused|reset|error|failed|dropped|lost|timed out)|network.(is unreachable|error)|no route to host|no such host|` +
	`failure in name resolution|dns error|fetch.failed|socket hang up|error sending request|(cannot|unable to) connect|cannot be reached`)

// lastingErrors are the errors that no wait will mend. They come first in every table, because programs often
// word them as an outage.
var lastingErrors = errorTable{
	{Status: noStatus, Says: failure.Words(`^(the )?(tool|command)\b.{0,80}\b(failed|exited)|\bMCP (server|client|startup)`), Means: ownFailure},
	{Says: failure.TooLong, Means: badRequest},
	{Says: failure.Filtered, Means: badRequest},
	{Says: failure.BadToolCall, Means: badRequest},
	{Says: failure.BadCertificate, Means: badCertificate},
	{Says: failure.WrongScheme, Means: wrongModel},
}

// otherErrors classifies the errors of any ACP program, by the statuses and words of the model vendors. An error with a
// status such as 400 may quote the conversation, so most rows with words apply only to some statuses.
var otherErrors = errorTable{
	{Status: failure.Outages, Means: away},
	{Status: []int{401}, Means: badLogin},

	{Status: []int{0, 429}, Says: failure.NotInPlan, Means: unpaid},
	{Status: []int{0, 400, 429}, Says: failure.RegainsAccess, Means: limited},
	{Status: []int{0, 429}, Says: failure.LimitEnds, Means: limited},
	{Status: []int{402}, Means: unpaid},
	{Says: failure.Unpaid, Means: unpaid},
	{Status: []int{429}, Means: limited},
	{Status: noStatus, Says: failure.Words(`rate.?limit|too.many.requests|resource.exhausted|usage.limit|(hit|reached) your .{0,40}limit`), Means: limited},

	// A login that could not be refreshed mentions both the network and the login, so the network comes first.
	{Status: noStatus, Says: saysNetwork, Means: away},
	{Status: noStatus, Says: failure.Words(`overloaded|service.unavailable|bad gateway|server.error|server had an error|` +
		`internal error (has occurred|encountered)|request timed out`), Means: away},

	{Says: failure.Words(`not_found_error|(unknown|invalid|unsupported) model|model.{0,80}(not.?found|not exist|not supported)`), Means: wrongModel},
	{Status: failure.WrongAddress, Means: wrongModel},
	{Status: []int{403, 407, 451}, Means: forbidden},
	{Says: failure.WrongRegion, Means: forbidden},
	{Says: failure.AccountBlocked, Means: forbidden},
	{Status: []int{400}, Says: failure.Words(`api.key.(not valid|invalid|expired)|invalid_grant`), Means: badLogin},
	{Status: noStatus, Says: failure.Words(`api.?key|authenticat|unauthori[sz]ed|\blog.?in\b|oauth|credential`), Means: badLogin},
}

// tableWith returns a program's whole table: its own rows, and those for the vendors' errors that it passes on.
func tableWith(own errorTable) errorTable { return slices.Concat(lastingErrors, own, otherErrors) }
