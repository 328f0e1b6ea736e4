// Package highlight splits source code into the tokens that a page colours.
//
// It uses version 3 of chroma, which reads a language's rules on first use. Version 2 parses every language when
// the program starts, and that would slow down each call of a team tool.
package highlight

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
)

// Token is a part of a line.
type Token struct {
	Text  string `json:"text"`
	Class string `json:"class,omitempty" jsonschema:"keyword, string, comment, number, type or function."`
}

// MaxFile is the size in bytes of the largest file that is highlighted.
const MaxFile = 512 << 10

const (
	// maxLine is the length of a line that marks a file as minified. Lexers can take quadratic time on such lines.
	maxLine = 4 << 10
	timeout = 2 * time.Second
)

// running limits how many lexers work at once. A lexer can be stopped only between tokens, so it may outlast its caller.
var running = make(chan struct{}, 4)

// Lines returns the tokens of the first count lines of a file, without their line feeds. It returns nil if the
// language is unknown, or if the file is huge, minified or slow to read. A lexer may drop or change text, so the
// caller must compare the tokens with the line: see [Spells].
func Lines(ctx context.Context, name, text string, count int) [][]Token {
	isLong := func(line string) bool { return len(line) > maxLine }
	if count == 0 || len(text) > MaxFile || slices.ContainsFunc(strings.Split(text, "\n"), isLong) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case running <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	result := make(chan [][]Token, 1)
	go func() {
		defer func() {
			_ = recover() // Chroma panics on a fault in a language's rules. The file then has no colours.
			close(result)
			<-running
		}()
		result <- tokenise(ctx, name, text, count)
	}()
	select {
	case lines := <-result:
		return lines
	case <-ctx.Done():
		return nil
	}
}

// Spells reports whether tokens hold exactly the text of a line.
func Spells(tokens []Token, line string) (ok bool) {
	for _, t := range tokens {
		if line, ok = strings.CutPrefix(line, t.Text); !ok {
			return false
		}
	}
	return line == ""
}

func tokenise(ctx context.Context, name, text string, count int) (lines [][]Token) {
	lexer := lexers.Match(name)
	if lexer == nil {
		return nil
	}
	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, text+"\n") // These options keep carriage returns.
	if err != nil {
		return nil
	}
	var line []Token
	for token := range tokens {
		for part := range strings.Lines(token.Value) {
			part, ended := strings.CutSuffix(part, "\n")
			if line = extend(line, Token{part, classOf(token.Type)}); ended {
				lines, line = append(lines, line), nil
			}
		}
		if len(lines) >= count || ctx.Err() != nil {
			break
		}
	}
	return lines
}

// extend adds a token to a line, and joins it with the last token if both have the same class.
func extend(line []Token, t Token) []Token {
	if last := len(line) - 1; last >= 0 && line[last].Class == t.Class {
		line[last].Text += t.Text
	} else if t.Text != "" {
		line = append(line, t)
	}
	return line
}

func classOf(t chroma.TokenType) string {
	switch {
	case t == chroma.KeywordType, t == chroma.NameClass, t == chroma.NameException:
		return "type"
	// Chroma counts a preprocessor's lines as comments, but they are code.
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t == chroma.NameTag, t == chroma.CommentPreproc:
		return "keyword"
	case t.InSubCategory(chroma.LiteralString), t == chroma.CommentPreprocFile:
		return "string"
	case t.InSubCategory(chroma.LiteralNumber):
		return "number"
	case t.InCategory(chroma.Comment):
		return "comment"
	case t == chroma.NameFunction, t == chroma.NameFunctionMagic, t == chroma.NameDecorator, t == chroma.NameBuiltin:
		return "function"
	}
	return ""
}
