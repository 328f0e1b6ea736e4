package openapi

import (
	"slices"
	"strings"
	"unicode"
)

// Placeholder stands for a value that a program interpolates into a string.
const Placeholder = "{}"

// RouteIn returns the route in a program's string, such as "GET /users/*", or "" if the string is not a
// route. If the method is unknown, the route has nothing before its space.
func RouteIn(text, method string) string {
	if first, rest, ok := strings.Cut(text, " "); ok && slices.Contains(Methods, first) {
		method, text = first, rest
	}
	if _, address, ok := strings.Cut(text, "://"); ok {
		text = strings.TrimLeftFunc(address, func(r rune) bool { return r != '/' })
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, Placeholder), "%s")
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end]
	}
	if len(text) > 200 || !strings.HasPrefix(text, "/") || strings.ContainsFunc(text, unicode.IsSpace) {
		return ""
	}
	route := strings.Join(segments(text), "/")
	if !strings.ContainsFunc(route, unicode.IsLetter) {
		return ""
	}
	if method = strings.ToUpper(method); !slices.Contains(Methods, method) {
		method = ""
	}
	return method + " /" + route
}

// segments splits a path. Each parameter becomes *, whichever syntax the router uses for it.
func segments(route string) []string {
	parts := strings.FieldsFunc(route, func(r rune) bool { return r == '/' })
	for i, part := range parts {
		if strings.ContainsAny(part[:1], ":{<[%*$") {
			parts[i] = "*"
		} else {
			parts[i] = strings.TrimSuffix(part, Placeholder) // A placeholder at the end is probably a query string.
		}
	}
	return parts
}

// A Router finds operations by their route or their operationId.
type Router struct {
	operations []operationRoute
	// byID has the indexes of operations by folded operationId.
	byID map[string][]int
}

type operationRoute struct {
	method     string
	path, full []string
}

// genericIDs are operationIds that are ignored, because programs use the same words for many other things.
var genericIDs = strings.Fields("get list create update delete remove add set put post patch find search read write index show query")

// NewRouter returns a router whose answers are indexes into operations.
func NewRouter(operations []Operation) *Router {
	r := &Router{byID: map[string][]int{}}
	for i, o := range operations {
		r.operations = append(r.operations, operationRoute{o.Method, segments(o.Path), segments(o.Base + o.Path)})
		if id := string(fold(nil, o.ID)); id != "" && !slices.Contains(genericIDs, id) {
			r.byID[id] = append(r.byID[id], i)
		}
	}
	return r
}

// fold appends a name in the form in which createUser and create_user are equal.
func fold(to []byte, name string) []byte {
	for _, c := range []byte(name) {
		if c > '9' && c != '_' {
			to = append(to, c|0x20)
		} else if c >= '0' && c != '_' {
			to = append(to, c)
		}
	}
	return to
}

// ByOperationID returns the operations whose operationId is word, ignoring case and punctuation.
func (r *Router) ByOperationID(word string) []int {
	if len(r.byID) == 0 {
		return nil
	}
	return r.byID[string(fold(make([]byte, 0, 64), word))]
}

// ByRoute returns the operations that best match a route from [RouteIn]. Paths are compared from their ends,
// since clients add a base path and servers mount routers under a prefix.
func (r *Router) ByRoute(route string) (best []int) {
	if len(r.operations) == 0 {
		return nil
	}
	method, address, _ := strings.Cut(route, " ")
	given, top := segments(address), 1
	for i, o := range r.operations {
		// A route may match only the end of a path if its method is known, as in post("/login").
		if method == "" && len(given) < len(o.path) || method != "" && method != o.method {
			continue
		}
		switch score := max(fit(given, o.path), fit(given, o.full)); {
		case score > top:
			best, top = []int{i}, score
		case score == top:
			best = append(best, i)
		}
	}
	return best
}

// fit scores how exactly two paths match. It returns 0 if they do not match.
func fit(given, declared []string) (score int) {
	literal := false
	for i := 1; i <= min(len(given), len(declared)); i++ {
		switch s, d := given[len(given)-i], declared[len(declared)-i]; {
		case s == d:
			score, literal = score+4, literal || s != "*"
		case d == "*":
			score += 2
		default:
			return 0
		}
	}
	if !literal {
		return 0
	}
	if len(given) == len(declared) {
		score++
	}
	return score
}
