package script

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// pipelineFunction declares a shell function that reads a line "KIND:STATUS" for each
// stage of a pipeline, and exits with the pipeline's status. 141 means SIGPIPE.
const pipelineFunction = `symphony_pipeline() ( last=1 failed=0; ` +
	`while IFS=: read -r kind code; do ` +
	`case $kind:$code in last:*) last=$code;; *:0|*:141|filter:1) ;; *) failed=$code;; esac; ` +
	`done; ` +
	`case $last:$- in 0:*e*) exit "$failed";; esac; exit "$last" ); `

// pipeline makes each stage of a pipeline that must succeed report its exit
// status to [pipelineFunction]. With the descriptors 8 and 9, `A | B` becomes:
//
//	{ { ( trap 'echo stage:$? >&8' EXIT; ( A ) 8>&- 9>&- ) |
//	    ( trap 'echo last:$? >&8' EXIT; ( B ) >&9 8>&- 9>&- ); } 8>&1 | symphony_pipeline; } 9>&1
//
// The stages do not inherit the descriptors, so nothing waits for a server that one starts.
func (r *rewriter) pipeline(s *syntax.Stmt, stages []*syntax.Stmt, u use) {
	last := len(stages) - 1
	if u == handled && isGrep(stages[last]) {
		u = tested
	}
	free := r.freeDescriptors()
	if u == tested || len(free) < 2 {
		for _, stage := range stages {
			r.statement(stage, u)
		}
		return
	}
	r.pipelines = true
	output, reports := free[0], free[1]
	r.insert(s.Pos(), "{ { ")
	for i, stage := range stages {
		start, kind, redirect := stage.Pos(), "stage", ""
		switch {
		case i == 0:
			start = s.Pos() // This includes the keyword time.
		case i == last:
			kind, redirect = "last", ">&"+output
		case isGrep(stage):
			kind = "filter"
		}
		opening := fmt.Sprintf(`trap 'echo "%s:$?" >&%s' EXIT; ( `, kind, reports)
		if strings.Contains(r.source[start.Offset():], "$?") {
			// Setting the trap resets $?, which the stage may read.
			opening = "symphony_status=$?; " + opening + `(exit "$symphony_status") && :; `
		}
		r.insert(start, "( "+opening)
		r.statement(stage, u)
		r.insert(end(stage), fmt.Sprintf(" ) %s %s>&- %s>&- )", redirect, reports, output))
	}
	r.insert(end(stages[last]), fmt.Sprintf("; } %s>&1 | symphony_pipeline; } %s>&1", reports, output))
}

// stagesOf returns the stages of a pipeline. Any other statement is its own only stage.
func stagesOf(s *syntax.Stmt) []*syntax.Stmt {
	switch c := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
			return append(stagesOf(c.X), stagesOf(c.Y)...)
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return stagesOf(c.Stmt)
		}
	}
	return []*syntax.Stmt{s}
}

// isGrep reports whether a command exits with 1 when it only finds no match.
func isGrep(s *syntax.Stmt) bool {
	return slices.Contains([]string{"grep", "egrep", "fgrep", "rg"}, program(s))
}

// freeDescriptors returns the file descriptors that no redirection in the script names.
func (r *rewriter) freeDescriptors() []string {
	free := strings.Fields("9 8 7 6 5 4 3")
	for node := range syntax.Preorder(r.file) {
		if redirect, ok := node.(*syntax.Redirect); ok {
			free = slices.DeleteFunc(free, func(fd string) bool {
				return redirect.N != nil && redirect.N.Value == fd || redirect.Word.Lit() == fd
			})
		}
	}
	return free
}
