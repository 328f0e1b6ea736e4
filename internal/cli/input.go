package cli

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// Limits on what a user hands in, in bytes.
const (
	maxGoal       = 64 << 10
	maxAttachment = 5 << 20
)

func (a *app) readGoal(args []string) (string, error) {
	if len(args) == 0 {
		return "", nil
	}
	if info, err := os.Stat(args[0]); err == nil && !info.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(args[0])) {
		return "", fmt.Errorf("the goal is only the name of a file: did you mean --plan %s?", args[0])
	}
	source := io.Reader(strings.NewReader(args[0]))
	if args[0] == "-" {
		source = a.in
	}
	data, err := readAtMost(transform.NewReader(source, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxGoal)
	if err != nil {
		return "", fmt.Errorf("read the goal: %w; commit the details as a file, and name it in the goal", err)
	}
	if data = bytes.TrimSpace(data); len(data) == 0 {
		return "", errors.New("the goal is empty: say what is to be done")
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
}

func readLimited(file string, limit int64) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readAtMost(f, limit)
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return data, err
}

var word = regexp.MustCompile(`[a-z0-9]{1,12}`)

// newID makes an id that recalls the goal, and differs each time.
func newID(goal string) run.ID {
	words := word.FindAllString(strings.ToLower(goal), 3)
	if len(words) == 0 {
		words = []string{"run"}
	}
	return run.ID(strings.Join(words, "-") + "-" + strings.ToLower(rand.Text()[:5]))
}

var imageTypes = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}

// attach copies an image into the run's folder, so that the run can resume without it.
func attach(files store.Files, number int, file string) (name string, err error) {
	data, err := readLimited(file, maxAttachment)
	if err != nil {
		return "", fmt.Errorf("--attach %s: %w", file, err)
	}
	extension, ok := imageTypes[http.DetectContentType(data)]
	if !ok {
		return "", fmt.Errorf("--attach %s: it is not a PNG, JPEG, GIF or WebP image; put text in the goal", file)
	}
	name = fmt.Sprintf("%d-%s%s", number, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), extension)
	if err := os.MkdirAll(filepath.Dir(files.Attachment(name)), 0o700); err != nil {
		return "", err
	}
	return name, os.WriteFile(files.Attachment(name), data, 0o600)
}

// agree asks a person at the terminal. Without one, the answer is no.
func (a *app) agree(question string) bool {
	if !term.IsTerminal(int(a.in.Fd())) {
		return false
	}
	fmt.Fprintf(a.err, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(a.in).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
