package code

import (
	"cmp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/codemap/syntax"
)

// CallsInLoops returns the queries and requests that are made once for each
// element of a collection. Loops that retry, poll, turn pages or work in batches
// are meant to repeat, and do not count.
func CallsInLoops(root syntax.Node) (matches []Match) {
	root.Walk(func(n syntax.Node) bool {
		if !isCall(n) {
			return true
		}
		query := isQuery(n)
		if !query && !isRequest(n) {
			return true
		}
		if header, ok := loopAround(n, query); ok {
			match := matchAt(n, nameOf(n))
			match.Spans = append(match.Spans, Span{header.Line(), header.Line()})
			matches = append(matches, match)
			return false
		}
		return true
	})
	return matches
}

const (
	// queryMethods count as database queries on any receiver.
	queryMethods = "findUnique findUniqueOrThrow findFirst findFirstOrThrow findMany findOneBy findByPk insertOne updateOne deleteOne " +
		"$queryRaw $queryRawUnsafe $executeRaw $executeRawUnsafe QueryRow QueryContext QueryRowContext ExecContext FindOne InsertOne UpdateOne " +
		"find_one insert_one update_one fetchrow fetchval get_or_create update_or_create"
	sqlMethods      = "query execute exec Query Exec"
	databaseMethods = sqlMethods + " select insert update upsert delete create count raw scalar scalars " +
		"Get Select First Find Take Create Save Delete Updates"
	httpMethods = "get post put patch delete head request Get Post PostForm Head Do"
)

func isQuery(call syntax.Node) bool {
	chain := names(call)
	method, owners := chain[len(chain)-1], chain[:len(chain)-1]
	ownedBy := func(list string) bool {
		return slices.ContainsFunc(owners, func(name string) bool { return endsInWord(name, list) })
	}
	switch {
	case ownedBy("stmt statement batch pipe pipeline"): // prepared once, or sent together
		return false
	case among(method, queryMethods), among(method, "findOne findById findAll") && awaited(call):
		return true
	case among(method, sqlMethods) && statement().MatchString(templateOf(call.Field("arguments").Child(0)).text):
		return true
	case is(call, "call") && len(owners) > 1 && slices.Contains(owners[1:], "objects"):
		return among(method, "get filter create count exists first")
	case is(call, "call") && len(owners) == 2 && owners[1] == "query":
		return among(method, "get filter filter_by get_or_404") && owners[0] != strings.ToLower(owners[0])
	}
	return among(method, databaseMethods) && ownedBy("db database prisma knex sequelize tx trx") ||
		among(method, sqlMethods) && ownedBy("conn connection cursor cur pool session pg")
}

var address = lazyPattern(`(?i)^\W*(?:https?:|/)|ur[li]|endpoint`)

func isRequest(call syntax.Node) bool {
	chain := names(call)
	method := chain[len(chain)-1]
	if len(chain) == 1 {
		return among(method, "fetch axios got ky") && is(call, "call_expression") || method == "urlopen"
	}
	owner, target := chain[len(chain)-2], call.Field("arguments").Child(0)
	switch {
	case method == "urlopen":
		return true
	case !among(method, httpMethods):
		return false
	case among(owner, "axios got ky http https httpx superagent"), owner == "requests" && is(call, "call") && len(chain) == 2:
		return true
	}
	return endsInWord(owner, "client session api http") && (method == "Do" || address().MatchString(strings.TrimPrefix(target.Text(), "f")))
}

func awaited(call syntax.Node) bool {
	return is(call.Parent(), "await_expression", "await", "arrow_function", "return_statement")
}

// loopAround returns the loop over a collection that repeats a call. Inside map, only a query counts.
// Requests that map starts run concurrently, which is the usual fix.
func loopAround(call syntax.Node, query bool) (loop syntax.Node, ok bool) {
	for inner, n := call, call.Parent(); n.Exists(); inner, n = n, n.Parent() {
		var element, collection syntax.Node
		switch {
		case isFunction(n):
			each := n.Parent().Parent()
			if !isCall(each) || !among(lastName(each), "forEach map flatMap") || !query && lastName(each) != "forEach" {
				return n, false
			}
			element, collection = n.Child(0), each.Field("function").Child(0)
		case inner.Role() != "body":
			continue
		case is(n, "list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression"):
			if !query && !awaited(call) && lastName(n.Parent().Parent().Parent()) == "gather" {
				return n, false
			}
			clause := n.First("for_in_clause")
			element, collection = clause.Field("left"), clause.Field("right")
		case is(n, "for_statement", "for_in_statement", "while_statement"):
			element, collection = iteration(n)
		}
		if hasWord(element.Text()+" "+lastName(collection), repeatsOnPurpose) {
			return n, false
		}
		if unbounded(collection) {
			return n, true
		}
	}
	return syntax.Node{}, false
}

const repeatsOnPurpose = "batch batches batched chunk chunks chunked page pages attempt attempts retry retries " +
	"migration migrations statement statements stmts ticker ch chan channel queue stream"

// iteration returns a loop's variable, and the collection that it iterates over, if there is one.
func iteration(loop syntax.Node) (element, collection syntax.Node) {
	if loop.First("await").Exists() || loop.First("async").Exists() { // a stream
		return element, collection
	}
	header := cmp.Or(loop.First("range_clause"), loop.First("for_clause"), loop)
	if right := header.Field("right"); right.Exists() {
		return header.Field("left"), right
	}
	if first := loop.Child(0); isCall(first) && lastName(first) == "Next" {
		return element, first.Field("function").Child(0)
	}
	if step := cmp.Or(header.Field("increment"), header.Field("update")); strings.Contains(step.Text(), "++") {
		header.Field("condition").Walk(func(n syntax.Node) bool {
			collection = cmp.Or(collection, counted(n))
			return true
		})
	}
	return element, collection
}

// counted returns x for len(x) and x.length.
func counted(n syntax.Node) syntax.Node {
	switch {
	case isCall(n) && lastName(n) == "len":
		return n.Field("arguments").Child(0)
	case isMember(n) && lastName(n) == "length":
		return n.Child(0)
	}
	return syntax.Node{}
}

// unbounded reports whether a collection's length depends on data, and is not fixed by the code.
func unbounded(collection syntax.Node) bool {
	fixed := func(n syntax.Node) bool {
		n = unwrap(n)
		return isNumber(n) || is(n, "array", "list", "tuple", "set", "object", "dictionary") && n.Child(0).Exists() && !is(n.Child(0), "spread_element", "list_splat") ||
			is(n, "composite_literal") && n.Field("body").Child(0).Exists()
	}
	if collection = unwrap(collection); isCall(collection) && lastName(collection) == "range" {
		args := arguments(collection)
		return len(args) > 0 && len(args) < 3 && counted(args[len(args)-1]).Exists()
	}
	assigned := assignedValues(collection)
	return collection.Exists() && !fixed(collection) && !slices.ContainsFunc(names(collection), isAllCaps) && lastName(collection) != "C" &&
		!hasWord(declaredType(collection), "chan") && (len(assigned) != 1 || !fixed(assigned[0]))
}
