package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
)

// Load reads and validates a settings file. An empty file gives the defaults. So does a missing file, unless
// required is set.
func Load(path string, required bool) (Settings, error) {
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) && !required {
		err = RejectYMLExtension(path)
	}
	if err != nil {
		return Settings{}, fmt.Errorf("read settings: %w", err)
	}
	return Parse(path, data)
}

// Parse is [Load] for a file's content.
func Parse(path string, data []byte) (_ Settings, err error) {
	s := Defaults()
	s.Text = string(data)
	if s.source, err = document.Read(path, data, &s); err != nil {
		return Settings{}, err
	}
	s.Review = Review{Task: unlessFalse(s.Review.Task), Final: unlessFalse(s.Review.Final)}
	s.Setup = slices.DeleteFunc(s.Setup, blank)
	nameGates(s.Gates)
	s.GitHub.Configured, s.Linear.Configured = s.source.Has("github"), s.source.Has("linear")
	s.GitHub.URLConfigured = s.source.At("github").Has("url")
	if err := s.validate(); err != nil {
		return Settings{}, err
	}
	return s, nil
}

// ErrorAt returns an error that points at the line of a value. It is for validation that needs more than the
// settings file. The path holds keys and list indexes, such as "review", "task", "0". If the file lacks that
// value, the error points at the nearest enclosing value.
func (s Settings) ErrorAt(path []string, format string, args ...any) error {
	return s.source.At(path...).Errorf(format, args...)
}

// Defaults returns the settings of an empty file.
func Defaults() Settings {
	return Settings{
		Delivery:      defaultDelivery(),
		Review:        Review{Task: []string{"reviewer"}, Final: []string{"red-team"}},
		LandOn:        LandOnFull,
		Contracts:     glob.Set{"contracts"},
		Arbiter:       Arbiter{Every: document.Duration(10 * time.Second), OnClash: "auto", OnStale: "tell"},
		BriefTokens:   50_000,
		Parallel:      5,
		ParallelGates: max(2, runtime.NumCPU()/2),
		Speculate:     true,
		Timeout:       document.Duration(30 * time.Minute),
		Budget:        Budget{Tokens: 5_000_000, Time: document.Duration(8 * time.Hour)},
	}
}

// readFile reads at most one byte more than [document.MaxSize], which is enough to reject a larger file.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, document.MaxSize+1))
}

// RejectYMLExtension returns an error if a file exists that is named like path but ends in .yml. Otherwise a
// symphony.yml, with its gates and budget, would be silently ignored.
func RejectYMLExtension(path string) error {
	yml := strings.TrimSuffix(path, ".yaml") + ".yml"
	if _, err := os.Stat(yml); err == nil {
		return fmt.Errorf("%q is not read; rename it to %q", yml, path)
	}
	return nil
}

// FromShorthand reads an agent that is written as a program's name alone.
func (a *Agent) FromShorthand(text string) error {
	a.Use = text
	return nil
}

// FromShorthand reads true, which keeps the default reviews, and false, which turns them off.
func (r *Review) FromShorthand(text string) error {
	on, ok := document.Bool(text)
	if !ok {
		return fmt.Errorf("write true, false or lists of roles such as {task: [reviewer], final: [red-team]}, not %.60q", text)
	}
	if !on {
		*r = Review{Task: []string{}, Final: []string{}}
	}
	return nil
}

// unlessFalse returns no roles if the list is just "false". So false can turn off one kind of review, as
// well as both.
func unlessFalse(roles []string) []string {
	if on, ok := document.Bool(strings.Join(roles, " ")); ok && !on {
		return []string{}
	}
	return roles
}
