package toolchain

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// unknown stands for text that is known only when the command runs.
	unknown = "$"
	// rootPath stands for the absolute path of the repository.
	rootPath = "/.repository-root"
	// maxText bounds the text of variables that are defined by one another.
	maxText = 1 << 14
)

// words expands the words of a command with the variables that are known at the call site.
func (s callSite) words(args []*syntax.Word) (words []string) {
	for _, arg := range args {
		text := s.text(arg.Parts)
		if _, unquoted := arg.Parts[0].(*syntax.ParamExp); unquoted && len(arg.Parts) == 1 {
			words = append(words, strings.Fields(text)...)
		} else {
			words = append(words, text)
		}
	}
	return words
}

var escape = regexp.MustCompile(`\\(.)`)

func (s callSite) text(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(s.text(part.Parts))
		case *syntax.ParamExp:
			text.WriteString(s.parameter(part))
		case *syntax.CmdSubst:
			text.WriteString(s.printedPath(part.Stmts))
		default:
			text.WriteString(unknown)
		}
	}
	if text.Len() > maxText {
		return unknown
	}
	return text.String()
}

func (s callSite) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Length || p.Slice != nil || p.Repl != nil {
		return unknown
	}
	value, set := s.variables[p.Param.Value]
	switch p.Param.Value {
	case "PWD":
		value, set = s.in.absolute("."), true
	case "BASH_SOURCE":
		value, set = path.Join(rootPath, s.script), s.script != ""
	}
	switch {
	case p.Exp == nil || p.Exp.Word == nil:
	case p.Exp.Op == syntax.RemSmallSuffix && p.Exp.Word.Lit() == "/*" && set:
		value = path.Dir(value)
	case !slices.Contains([]syntax.ParExpOperator{syntax.DefaultUnset, syntax.DefaultUnsetOrNull}, p.Exp.Op):
		set = false
	case value == "":
		value, set = s.text(p.Exp.Word.Parts), true
	}
	if !set {
		return unknown
	}
	return value
}

// printedPath evaluates the commands by which scripts find their own folder or the
// repository's, such as `cd "$(dirname "$0")" && pwd`.
func (s callSite) printedPath(statements []*syntax.Stmt) (printed string) {
	for _, statement := range statements {
		syntax.Walk(statement, func(node syntax.Node) bool {
			c, ok := node.(*syntax.CallExpr)
			if !ok {
				return true
			}
			words := s.words(c.Args)
			switch last := first(words[max(len(words)-1, 0):]); first(words) {
			case "cd":
				s.in = s.in.sub(last)
			case "pwd":
				printed = s.in.absolute(".")
			case "dirname":
				printed = path.Dir(last)
			case "realpath", "readlink":
				printed = s.in.absolute(last)
			default:
				if printed = unknown; last == "--show-toplevel" {
					printed = rootPath
				}
			}
			return false
		})
	}
	return cmp.Or(printed, unknown)
}

// quote writes words as shell code.
func quote(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !needsNoQuotes.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

var needsNoQuotes = regexp.MustCompile(`^[\w./-][\w./=-]*$`)

// flagValues returns the values that args give to any of the flags, and the other arguments.
func flagValues(args []string, flags ...string) (values, others []string) {
	for i := 0; i < len(args); i++ {
		switch flag, value, joined := strings.Cut(args[i], "="); {
		case args[i] == "--":
			return values, append(others, args[i:]...)
		case !slices.Contains(flags, flag):
			others = append(others, args[i])
		case joined:
			values = append(values, value)
		case i+1 < len(args):
			i++
			values = append(values, args[i])
		}
	}
	return values, others
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") }

// operands returns the arguments that are not flags.
func operands(args []string) []string { return slices.DeleteFunc(slices.Clone(args), isFlag) }

// hasAny reports whether any word is in a list that is separated by spaces.
func hasAny(words []string, list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return slices.Contains(words, word) })
}

func isOneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// first returns the first of some words, or "".
func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}
