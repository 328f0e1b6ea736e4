package code

import (
	"cmp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

const logLevels = "log debug info warn warning error exception critical fatal panic trace print println msg dir"

func isLog(call syntax.Node) bool {
	chain := names(call)
	method := strings.ToLower(chain[len(chain)-1])
	for _, ending := range []string{"context", "ln", "f", "w"} {
		if short := strings.TrimSuffix(method, ending); among(short, logLevels) {
			method = short
		}
	}
	if !among(method, logLevels) {
		return false
	}
	return len(chain) == 1 && method == "print" || slices.ContainsFunc(chain[:len(chain)-1], func(name string) bool {
		return name == "fmt" && method == "print" || endsInWord(name, "log logger logging console slog logrus klog glog zap sugar winston pino")
	})
}

// aboutLogins matches a file in which "token" means a credential, and not a parser's token.
var aboutLogins = lazyPattern(`(?i)auth(?:[^o]|oriz)|log_?in|sign_?in|bearer|jwt|session|password`)

// LoggedSecrets returns the places where a value is printed or logged unmasked, and is named like a
// credential or like personal data such as a card number.
func LoggedSecrets(root syntax.Node) (matches []Match) {
	sensitive := func(name string) bool {
		all := words(name)
		if len(all) == 0 || among(all[0], "has is use need needs require requires with no show hashed masked redacted encrypted") {
			return false
		}
		last, pair := all[len(all)-1], strings.Join(all[max(0, len(all)-2):], "-")
		return among(last, "password passwd passphrase secret apikey jwt authorization credentials ssn cvv cvc") ||
			among(pair, "api-key secret-key private-key signing-key access-key auth-header card-number credit-card "+
				"access-token refresh-token auth-token api-token bearer-token session-token id-token reset-token github-token") ||
			pair == "token" && aboutLogins().MatchString(root.Text())
	}
	root.Walk(func(n syntax.Node) bool {
		if !isCall(n) || !isLog(n) {
			return true
		}
		// Each call of a chain such as log.With(a).Info(b) adds to the entry.
		for call := n; isCall(call); call = call.Field("function").Child(0) {
			if name := loggedName(call.Field("arguments"), sensitive); name != "" {
				matches = append(matches, matchAt(n, name))
				break
			}
		}
		return false
	})
	return matches
}

// loggedName returns the first sensitive name whose value becomes part of n's text.
func loggedName(n syntax.Node, sensitive func(string) bool) (name string) {
	n.Walk(func(n syntax.Node) bool {
		var candidate string
		switch {
		case name != "", isFunction(n), among(n.Role(), "key name condition function type"), !n.Named():
			return false
		case is(n, "identifier", "shorthand_property_identifier"), isMember(n):
			candidate = lastName(n)
		case is(n, "subscript_expression", "subscript", "index_expression"):
			candidate = keyOf(n.Child(1))
		case isCall(n) && among(lastName(n), "get Get getenv Getenv header FormValue"):
			candidate = keyOf(n.Field("arguments").Child(0))
		case isCall(n):
			return among(lastName(n), "stringify dumps format str repr String string Sprint Sprintf Any Str Stringer Group dict")
		case is(n, "keyed_element"):
			name = loggedName(n.Child(1), sensitive)
			return false
		case is(n, "conditional_expression"):
			name = cmp.Or(loggedName(n.Child(0), sensitive), loggedName(n.Child(2), sensitive))
			return false
		case is(n, "binary_expression", "binary_operator"):
			return among(operator(n), "+ % ?? ||")
		default:
			return !is(n, "unary_expression", "not_operator", "comparison_operator", "slice_expression")
		}
		if sensitive(candidate) {
			name = candidate
		}
		return false
	})
	return name
}

// keyOf returns the text of a short string literal that is used as a key, or "".
func keyOf(n syntax.Node) string {
	if isString(n) && len(n.Text()) < 60 {
		return unquoted(n)
	}
	return ""
}
