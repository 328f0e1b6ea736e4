package secret

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Masked is the text that replaces a secret. It is safe inside a JSON string.
const Masked = "[secret]"

// Masker hides secrets. The zero value is ready, and safe for concurrent use.
type Masker struct {
	mu      sync.Mutex
	secrets []searchable
	// known holds every text that is masked: each encoding of each secret, and each of its lines.
	known []string
}

// Remember masks the secrets from now on. That includes places where no rule would find them, because the
// rule needs a file name or a variable name beside the secret.
func (m *Masker) Remember(secrets ...Known) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range secrets {
		// Add a secret again only if it now has a name, and had none when a rule found it.
		has := func(s searchable) bool { return s.Text == k.Text && (s.Name != "" || k.Name == "") }
		if len(k.Text) >= shortestValue && !slices.ContainsFunc(m.secrets, has) {
			m.secrets = append(m.secrets, newSearchable(k))
			m.mask(k.Text)
		}
	}
}

func (m *Masker) mask(secret string) {
	m.known = append(m.known, encodings(secret)...)
	// A truncated diff, or a program's output, may show only some lines of a key.
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestValue && !strings.Contains(line, "-----") && !slices.Contains(m.known, line) {
			m.known = append(m.known, line)
		}
	}
}

func (m *Masker) remembered() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.known) // The list only ever grows.
}

// Contains reports whether a text contains a remembered secret.
func (m *Masker) Contains(text []byte) bool {
	return slices.ContainsFunc(m.remembered(), func(secret string) bool { return bytes.Contains(text, []byte(secret)) })
}

// Scrub overwrites the remembered secrets in a file that was written before they were known, and reports
// whether it found any. Offsets do not change, so other processes can keep reading and appending.
func (m *Masker) Scrub(name string) (held bool, err error) {
	known := m.remembered()
	if len(known) == 0 {
		return false, nil
	}
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return false, err
	}
	for _, secret := range known {
		if bytes.Contains(text, []byte(secret)) {
			held, text = true, bytes.ReplaceAll(text, []byte(secret), []byte(Masked+strings.Repeat(" ", len(secret)-len(Masked))))
		}
	}
	if held {
		_, err = file.WriteAt(text, 0)
	}
	return held, err
}

var keyLike = regexp.MustCompile(`[\w+/=.-]{10,}`)

// MayContain reports whether a text has a word that could be a secret, even without the context that a rule
// needs.
func MayContain(text string) bool {
	return slices.ContainsFunc(keyLike.FindAllString(text, -1), func(word string) bool { return strings.ContainsAny(word, "0123456789+=") })
}

// unescape roughly decodes a JSON string, so that the rules can match its text. It does not change the text
// between escapes, which is where a secret is.
var unescape = strings.NewReplacer(`\\`, ` `, `\"`, `"`, `\n`, "\n", `\r`, " ", `\t`, " ")

// Mask returns text with every secret in it replaced.
func (m *Masker) Mask(text string) string {
	var pairs []string
	for _, s := range m.SecretsIn(text) {
		pairs = append(pairs, s, Masked)
	}
	if len(pairs) == 0 {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// SecretsIn returns the parts of a text that [Masker.Mask] replaces. The longest is first, since one secret
// may contain another.
func (m *Masker) SecretsIn(text string) (secrets []string) {
	if len(text) < shortestValue {
		return nil
	}
	found := Builtin().Find("", text)
	if strings.Contains(text, `\`) {
		if plain := unescape.Replace(text); plain != text {
			found = append(found, Builtin().Find("", plain)...)
		}
	}
	for _, s := range m.remembered() {
		if strings.Contains(text, s) {
			secrets = append(secrets, s)
		}
	}
	for _, s := range found {
		secrets = append(secrets, s.Text)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}

// Writer returns a writer that masks its input a line at a time, and writes it to w. It buffers an
// unfinished line, and a private key until the key's end. Close writes the rest and leaves w open.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &writer{masker: m, to: w} }

const (
	// maxBuffered limits the length of an unfinished line. A longer line is split at a space, if it has one.
	maxBuffered = 1 << 20
	// maxKey limits how many bytes are buffered while waiting for the end of a private key.
	maxKey = 16 << 10
)

type writer struct {
	masker   *Masker
	to       io.Writer
	mu       sync.Mutex
	buffered []byte
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buffered = append(w.buffered, p...)
	ready := 0
	if bytes.IndexByte(p, '\n') >= 0 {
		ready = bytes.LastIndexByte(w.buffered, '\n') + 1
		if begun := unfinishedKey(w.buffered[:ready]); begun >= 0 {
			ready = bytes.LastIndexByte(w.buffered[:begun], '\n') + 1
		}
	}
	if len(w.buffered)-ready > maxBuffered {
		ready = len(w.buffered)
		if space := bytes.LastIndexAny(w.buffered[ready-maxKey:], " \r"); space >= 0 {
			ready += space + 1 - maxKey
		}
	}
	return len(p), w.flush(ready)
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.flush(len(w.buffered))
}

func (w *writer) flush(n int) error {
	if n == 0 {
		return nil
	}
	_, err := io.WriteString(w.to, w.masker.Mask(string(w.buffered[:n])))
	w.buffered = append(w.buffered[:0], w.buffered[n:]...)
	return err
}

// unfinishedKey returns the offset of a private key whose end is not in text, or -1.
func unfinishedKey(text []byte) int {
	begun := bytes.LastIndex(text, []byte("-----BEGIN"))
	if begun < 0 || len(text)-begun > maxKey || bytes.Contains(text[begun:], []byte("-----END")) {
		return -1
	}
	if header, _, _ := bytes.Cut(text[begun:], []byte("\n")); !bytes.Contains(header, []byte("PRIVATE KEY")) {
		return -1
	}
	return begun
}
