package credentials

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
	// stored is what this turn last saved as the user's login.
	stored []byte
	// know is told each token that either side has had.
	know func(settings []string)
}

// vault is where the user's login is stored, as JSON.
type vault interface {
	load() ([]byte, error)
	store([]byte) error
	// backUp keeps a login that is about to be replaced, where no agent can read it.
	backUp([]byte) error
}

// keepLogin starts to keep the fields of the private file at path equal to the user's.
func (g *Grant) keepLogin(user vault, path, prefix, fields string) {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		g.note(err)
		return
	}
	l := &login{user: user, folder: folder, name: filepath.Base(path), know: g.know}
	for field := range strings.FieldsSeq(fields) {
		l.fields = append(l.fields, prefix+field)
	}
	l.agreed = l.loadCopy()
	l.report(l.agreed)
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
		l.report(mine)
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
		l.report(theirs)
		if !gjson.ValidBytes(mine) {
			mine = []byte("{}")
		}
		// The agent can spoil its own folder, which harms only its own turn.
		if replace(l.folder, l.name, l.withTokens(mine, theirs)) == nil {
			l.agreed = theirs
		}
	case refreshed:
		// Only the vendor can tell a real token, so a login that this turn did not write is never given up.
		if !l.same(theirs, l.stored) {
			if err := l.user.backUp(theirs); err != nil {
				return err
			}
		}
		theirs = l.withTokens(theirs, mine)
		if err := l.user.store(theirs); err != nil {
			return err
		}
		l.agreed, l.stored = theirs, theirs
	}
	return nil
}

// report has the tokens of a login treated as secrets.
func (l *login) report(login []byte) {
	for _, field := range l.fields {
		l.know(inLogin(field[strings.LastIndexByte(field, '.')+1:], gjson.GetBytes(login, field)))
	}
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

// vendorPrefix captures how each kind of the vendors' tokens begins, without a version.
var vendorPrefix = regexp.MustCompile(`^(?:(sk-ant-[a-z]*)|(ya29)\.|(1/)|(rt)[_.]|(gh)[a-z]_|(eyJ))`)

// kindOf returns the vendor's prefix of a token, and nothing for any other text.
func kindOf(token string) string {
	if match := vendorPrefix.FindStringSubmatch(token); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

// plausible reports whether a login could be the agreed one after a refresh:
// its tokens are still tokens, of the same kind and person, and it expires no sooner.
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
		changed := func(part func(string) string) bool { return part(old.Str) != "" && part(old.Str) != part(now.Str) }
		return !token.MatchString(now.Str) || changed(kindOf) || changed(subject)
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

const (
	backupSuffix = ".before-symphony"
	backupLife   = 7 * 24 * time.Hour
)

// backUp writes a new file each time, since the next turn may replace a false login with another.
// The file lies beside a link and not beside its target, which may be in a repository.
func (f file) backUp(data []byte) error {
	for _, path := range f.backups() {
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > backupLife {
			_ = os.Remove(path) // The next backup tries again.
		}
	}
	return os.WriteFile(string(f)+backupSuffix+time.Now().UTC().Format("-20060102-150405.000000"), data, 0o600)
}

func (f file) backups() []string {
	return filesIn(filepath.Dir(string(f)), filepath.Base(string(f))+backupSuffix)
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
