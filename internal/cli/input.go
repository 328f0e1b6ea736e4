package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/symphony/symphony/internal/plan"
)

func (a *invocation) readGoal(args []string) (string, error) {
	if len(args) == 0 {
		return "", nil
	}
	if namesPlanFile(args[0]) {
		return "", fmt.Errorf("the goal is only the name of a file: did you mean --plan %s?", args[0])
	}
	return a.readText("goal", args[0], plan.MaxGoal, plan.ErrLargeGoal)
}

func namesPlanFile(argument string) bool {
	info, err := os.Stat(argument)
	return err == nil && !info.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(argument))
}

// readText returns the text of an argument, or of standard input if the argument is "-". Errors call it by name.
func (a *invocation) readText(name, argument string, limit int, tooLarge error) (string, error) {
	source := io.Reader(strings.NewReader(argument))
	if argument == "-" {
		source = a.in
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())), int64(limit)+1))
	if err != nil {
		return "", fmt.Errorf("read the %s: %w", name, err)
	}
	if len(data) > limit {
		return "", tooLarge
	}
	if data = bytes.TrimSpace(data); len(data) == 0 {
		return "", fmt.Errorf("the %s is empty: say what is to be done", name)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
}

func readLimited(file string, limit int64) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return data, err
}

func (a *invocation) atTerminal() bool { return term.IsTerminal(int(a.in.Fd())) }

// ask prints a prompt, and returns the line that the person at the terminal types.
func (a *invocation) ask(prompt string) (string, error) {
	if !a.atTerminal() {
		return "", errors.New("standard input is not a terminal")
	}
	fmt.Fprint(a.err, prompt)
	line, err := bufio.NewReader(a.in).ReadString('\n')
	return strings.TrimSpace(strings.ToValidUTF8(line, "\uFFFD")), err
}

// confirm asks a yes-or-no question at the terminal. Without a terminal, the answer is no.
func (a *invocation) confirm(question string) bool {
	line, _ := a.ask(question + " [y/N] ")
	return isYes(line)
}

func isYes(line string) bool { return strings.EqualFold(line, "y") || strings.EqualFold(line, "yes") }
