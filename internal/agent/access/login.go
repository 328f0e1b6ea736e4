package access

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// syncEvery is short, since a refresh spends the refresh token that all other copies hold.
const syncEvery = 200 * time.Millisecond

// login keeps the tokens in a turn's copy of a login equal to the user's. The
// agent can write anything to the copy, so only plausible tokens are taken from it.
type login struct {
	user vault
	// folder holds the copy, under name.
	folder *os.Root
	name   string
	// fields are the JSON paths of all that a refresh changes.
	fields []string
	// agreed is the user's login as it was when both sides last had the same tokens.
	agreed []byte
}

// vault is where the user's login is stored, as JSON.
type vault interface {
	load() ([]byte, error)
	store([]byte) error
}

// keepLogin starts to keep the fields of the private file at path equal to the user's.
func (g *Grant) keepLogin(user vault, path, prefix, fields string) {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		g.note(err)
		return
	}
	l := &login{user: user, folder: folder, name: filepath.Base(path)}
	for field := range strings.FieldsSeq(fields) {
		l.fields = append(l.fields, prefix+field)
	}
	l.agreed = l.loadCopy()
	g.logins = append(g.logins, l)
}

func keepEqual(logins []*login) (stop func()) {
	if len(logins) == 0 {
		return nil
	}
	quit := make(chan struct{})
	go func() {
		for {
			select {
			case <-quit:
				return
			case <-time.After(syncEvery):
			}
			for _, l := range logins {
				_ = l.sync() // It is tried again, and close reports what still fails.
			}
		}
	}()
	return func() { quit <- struct{}{} }
}

func (l *login) close() error {
	defer l.folder.Close()
	if err := l.sync(); err != nil {
		return fmt.Errorf("save the agent's refreshed login: %w", err)
	}
	return nil
}

// sync carries a refresh from the side that has one to the other. If both have one, the user's stands.
func (l *login) sync() error {
	mine := l.loadCopy()
	refreshed := !l.same(mine, l.agreed) && l.plausible(mine)
	if refreshed {
		unlock, err := lockLogins(l.user)
		if err != nil {
			return err
		}
		defer unlock()
	}
	theirs, err := l.user.load()
	switch {
	case errors.Is(err, os.ErrNotExist), err == nil && !gjson.GetBytes(theirs, l.fields[0]).Exists():
		return nil // The user has signed out, or the file is being written.
	case err != nil:
		return err
	case !l.same(theirs, l.agreed):
		if !gjson.ValidBytes(mine) {
			mine = []byte("{}")
		}
		// The agent can spoil its own folder, which harms only its own turn.
		if replace(l.folder, l.name, l.withTokens(mine, theirs)) == nil {
			l.agreed = theirs
		}
	case refreshed:
		theirs = l.withTokens(theirs, mine)
		if err := l.user.store(theirs); err != nil {
			return err
		}
		l.agreed = theirs
	}
	return nil
}

// loadCopy returns nothing if the agent has put something else in the file's place.
func (l *login) loadCopy() []byte {
	data, _ := readWithin(l.folder, l.name)
	return data
}

func (l *login) same(a, b []byte) bool {
	return !slices.ContainsFunc(l.fields, func(field string) bool { return gjson.GetBytes(a, field).String() != gjson.GetBytes(b, field).String() })
}

func (l *login) withTokens(into, from []byte) []byte {
	for _, field := range l.fields {
		if value := gjson.GetBytes(from, field); value.Exists() {
			into, _ = sjson.SetRawBytes(into, field, []byte(value.Raw)) // The path is well formed.
		}
	}
	return into
}

var token = regexp.MustCompile(`^[\w.~+/=:|-]{8,}$`)

// plausible reports whether a login could be the agreed one after a refresh:
// its tokens are still tokens, of the same person, and it expires no sooner.
func (l *login) plausible(login []byte) bool {
	return gjson.ValidBytes(login) && !slices.ContainsFunc(l.fields, func(field string) bool {
		old, now := gjson.GetBytes(l.agreed, field), gjson.GetBytes(login, field)
		switch {
		case old.Raw == now.Raw:
			return false
		case old.Type != gjson.Null && old.Type != now.Type:
			return true
		case now.Type == gjson.Number:
			return now.Num < old.Num
		}
		return !token.MatchString(now.Str) || subject(old.Str) != "" && subject(old.Str) != subject(now.Str)
	})
}

// subject returns whose a JSON Web Token is, and nothing for any other text.
func subject(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	claims, _ := base64.RawURLEncoding.DecodeString(payload)
	return gjson.GetBytes(claims, "sub").Str
}

// file is a vault at a path.
type file string

func (f file) load() ([]byte, error) { return os.ReadFile(string(f)) }

func (f file) store(data []byte) error {
	path, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return err
	}
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return replace(folder, filepath.Base(path), data)
}

// lockLogins keeps the turns of all Symphonies from changing a login file at the same time.
func lockLogins(v vault) (unlock func(), err error) {
	path, ok := v.(file)
	if !ok {
		return func() {}, nil
	}
	folder, err := os.Open(filepath.Dir(string(path)))
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX) // Some network file systems lock no folder.
	return func() { folder.Close() }, nil
}

// replace writes a file whole or not at all.
func replace(folder *os.Root, name string, data []byte) error {
	draft := name + "." + rand.Text()
	defer func() { _ = folder.Remove(draft) }()
	if err := folder.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return folder.Rename(draft, name)
}
