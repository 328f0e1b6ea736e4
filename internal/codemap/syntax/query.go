//go:build cgo

package syntax

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"github.com/symphony/symphony/internal/document"
)

// Query is a list of patterns in tree-sitter's query language. It is safe for concurrent use. Compiling a
// query for TypeScript takes milliseconds, so reuse it.
type Query struct {
	language Language
	native   *sitter.Query
}

const maxQuerySize = 32 << 10

// predicates lists the predicates that the Go binding evaluates correctly.
const predicates = "#eq?, #not-eq?, #match?, #not-match?, #any-of? or #not-any-of?"

// CompileQuery compiles a query. Each pattern must capture a node. The error message is written for the
// query's author.
func CompileQuery(lang Language, source string) (*Query, error) {
	g, err := grammarOf(lang)
	if err != nil {
		return nil, err
	}
	if len(source) > maxQuerySize {
		return nil, fmt.Errorf("the query is longer than %d bytes; split it", maxQuerySize)
	}
	native, problem := sitter.NewQuery(g.Language, source)
	if problem != nil {
		return nil, fmt.Errorf("line %d of the %s query: %s", problem.Row+1, lang, g.explain(problem, source))
	}
	q := &Query{lang, native}
	runtime.AddCleanup(q, (*sitter.Query).Close, native)
	defer runtime.KeepAlive(q)
	if native.PatternCount() == 0 {
		return nil, errors.New("the query is empty; write a pattern such as (call_expression) @call")
	}
	for i := range native.PatternCount() {
		if problem := patternProblem(native, i); problem != "" {
			line := 1 + strings.Count(source[:native.StartByteForPattern(i)], "\n")
			return nil, fmt.Errorf("line %d of the %s query: %s", line, lang, problem)
		}
	}
	return q, nil
}

func (g *grammar) explain(problem *sitter.QueryError, source string) string {
	rest, _, _ := strings.Cut(source[min(int(problem.Offset), len(source)):], "\n")
	switch problem.Kind {
	case sitter.QueryErrorNodeType:
		return fmt.Sprintf("no kind of node is called %q%s", problem.Message, document.Suggest(problem.Message, g.kinds))
	case sitter.QueryErrorField:
		return fmt.Sprintf("no field is called %q%s", problem.Message, document.Suggest(problem.Message, g.fields[1:]))
	case sitter.QueryErrorCapture:
		return fmt.Sprintf("nothing is captured as @%s; put that name after a node of the pattern", problem.Message)
	case sitter.QueryErrorStructure:
		return fmt.Sprintf("the grammar never puts %.40q there, so the pattern cannot match", rest)
	case sitter.QueryErrorSyntax:
		if rest == "" {
			return "it ends inside a pattern; close its brackets and quotes"
		}
		return fmt.Sprintf("cannot read %.40q; patterns look like (kind field: (kind) @name)", rest)
	default:
		return problem.Message
	}
}

// patternProblem describes a mistake in pattern i that tree-sitter would accept and then ignore. It returns
// "" if there is none.
func patternProblem(q *sitter.Query, i uint) string {
	captures := func(n sitter.CaptureQuantifier) bool { return n != sitter.CaptureQuantifierZero }
	ofAnyNode := func(p sitter.TextPredicateCapture) bool { return !p.MatchAllNodes }
	switch {
	case len(q.GeneralPredicates(i)) > 0:
		return fmt.Sprintf("no predicate is called #%s; use %s", q.GeneralPredicates(i)[0].Operator, predicates)
	case len(q.PropertyPredicates(i)) > 0, slices.ContainsFunc(q.TextPredicates[i], ofAnyNode):
		return "that predicate is not supported; use " + predicates
	case !slices.ContainsFunc(q.CaptureQuantifiers(i), captures):
		return "the pattern captures nothing; put @name after the node to report, and one pair of brackets around a node and its predicates"
	}
	return ""
}

// Matches returns the places in a tree where a pattern and its predicates hold.
func (q *Query) Matches(t *Tree) ([]Match, error) {
	switch {
	case t.language != q.language:
		return nil, fmt.Errorf("run a %s query on a %s file", q.language, t.language)
	case t.native.tree == nil:
		return nil, errors.New("run a query on a closed tree")
	}
	defer runtime.KeepAlive(q)
	cursor := sitter.NewQueryCursor()
	defer cursor.Close()
	deadline := time.Now().Add(timeLimit)
	cursor.SetTimeoutMicros(uint64(timeLimit.Microseconds())) //nolint:staticcheck // its successor leaks on every call
	var matches []Match
	found := cursor.Matches(q.native, t.native.tree.RootNode(), []byte(t.source))
	for m := found.Next(); m != nil; m = found.Next() {
		match := Match{Pattern: int(m.PatternIndex)}
		for _, c := range m.Captures {
			match.Captures = append(match.Captures, Capture{q.native.CaptureNames()[c.Index], t.find(&c.Node)})
		}
		matches = append(matches, match)
	}
	if time.Now().After(deadline) {
		return nil, ErrTooSlow
	}
	return matches, nil
}

// find returns the Node that corresponds to a tree-sitter node.
func (t *Tree) find(n *sitter.Node) Node {
	start, end, kind := uint32(n.StartByte()), uint32(n.EndByte()), n.KindId()
	i, _ := slices.BinarySearchFunc(t.nodes, start, func(n node, start uint32) int { return cmp.Compare(n.start, start) })
	for ; i < len(t.nodes) && t.nodes[i].start == start; i++ {
		if t.nodes[i].end == end && t.nodes[i].kind == kind {
			return Node{t, uint32(i)}
		}
	}
	return Node{}
}
