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

// Masked stands where a secret was. It is safe inside a JSON string.
const Masked = "[secret]"

// Masker hides secrets. The zero value is ready, and safe for concurrent use.
type Masker struct {
	mu      sync.Mutex
	secrets []sought
	// known holds every text that is masked: each secret's spellings, and its lines.
	known []string
}

// Remember has a secret masked from now on, even where no rule would know it
// for want of its file or its name.
func (m *Masker) Remember(secrets ...Known) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range secrets {
		// A name is worth adding to a secret that a rule has found, and not the other way round.
		has := func(s sought) bool { return s.Text == k.Text && (s.Name != "" || k.Name == "") }
		if len(k.Text) >= shortestValue && !slices.ContainsFunc(m.secrets, has) {
			m.secrets = append(m.secrets, seek(k))
			m.mask(k.Text)
		}
	}
}

func (m *Masker) mask(secret string) {
	m.known = append(m.known, spellings(secret)...)
	// A diff that is cut, or a program that prints it, may show only some lines of a key.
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

// Contains reports whether a text has a remembered secret.
func (m *Masker) Contains(text []byte) bool {
	return slices.ContainsFunc(m.remembered(), func(secret string) bool { return bytes.Contains(text, []byte(secret)) })
}

// Scrub overwrites the remembered secrets in a file that was written before they
// were known. Nothing moves, so others may go on reading and appending.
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

// MayContain reports whether a text has a word that could be a secret out of its setting.
func MayContain(text string) bool {
	return slices.ContainsFunc(keyLike.FindAllString(text, -1), func(word string) bool { return strings.ContainsAny(word, "0123456789+=") })
}

// unescape shows the rules a JSON string as the text that it stands for. It
// keeps what lies between escapes, which is where a secret is.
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

// SecretsIn returns the parts of a text that [Masker.Mask] replaces. The longest is first, in case one holds another.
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

// Writer masks what is written to w, a line at a time. It holds back an
// unfinished line, and a private key until its end. Close writes the rest and
// leaves w open.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &writer{masker: m, to: w} }

const (
	// maxHeld bounds an unfinished line. A longer one is cut at a space, if it has one.
	maxHeld = 1 << 20
	// maxKey bounds the wait for the end of a private key.
	maxKey = 16 << 10
)

type writer struct {
	masker *Masker
	to     io.Writer
	mu     sync.Mutex
	held   []byte
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = append(w.held, p...)
	ready := 0
	if bytes.IndexByte(p, '\n') >= 0 {
		ready = bytes.LastIndexByte(w.held, '\n') + 1
		if begun := openKey(w.held[:ready]); begun >= 0 {
			ready = bytes.LastIndexByte(w.held[:begun], '\n') + 1
		}
	}
	if len(w.held)-ready > maxHeld {
		ready = len(w.held)
		if space := bytes.LastIndexAny(w.held[ready-maxKey:], " \r"); space >= 0 {
			ready += space + 1 - maxKey
		}
	}
	return len(p), w.flush(ready)
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.flush(len(w.held))
}

func (w *writer) flush(n int) error {
	if n == 0 {
		return nil
	}
	_, err := io.WriteString(w.to, w.masker.Mask(string(w.held[:n])))
	w.held = append(w.held[:0], w.held[n:]...)
	return err
}

// openKey returns where a private key begins that has not ended, or -1.
func openKey(text []byte) int {
	begun := bytes.LastIndex(text, []byte("-----BEGIN"))
	if begun < 0 || len(text)-begun > maxKey || bytes.Contains(text[begun:], []byte("-----END")) {
		return -1
	}
	if header, _, _ := bytes.Cut(text[begun:], []byte("\n")); !bytes.Contains(header, []byte("PRIVATE KEY")) {
		return -1
	}
	return begun
}
