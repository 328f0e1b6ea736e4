package credentials

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"time"
)

// keychainCacheTTL is how long an entry is cached, because each read starts a process.
const keychainCacheTTL = 2 * time.Second

// keychain is a [loginStore] in the macOS keychain. The sandbox hides the keychain from agents, because it
// holds many other secrets.
type keychain struct {
	environ []string
	service string

	data   []byte
	loaded time.Time
}

// claudeKeychain returns one of Claude Code's keychain entries. If the user has set CLAUDE_CONFIG_DIR, the
// entry's name includes a digest of it.
func claudeKeychain(environ []string, suffix string) *keychain {
	k := &keychain{environ: environ, service: "Claude Code" + suffix}
	if dir := getenv(environ, "CLAUDE_CONFIG_DIR"); dir != "" {
		k.service += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(dir)))
	}
	return k
}

func (k *keychain) account() string { return cmp.Or(getenv(k.environ, "USER"), "claude-code-user") }

func (k *keychain) load() ([]byte, error) {
	if time.Since(k.loaded) > keychainCacheTTL {
		text, err := runAsUser(context.Background(), k.environ, "", "security", "find-generic-password", "-a", k.account(), "-s", k.service, "-w")
		if err != nil {
			return nil, os.ErrNotExist
		}
		k.data, k.loaded = []byte(text), time.Now()
	}
	return k.data, nil
}

// store sends the login on standard input, since other users can see a command's arguments.
func (k *keychain) store(data []byte) error {
	k.loaded = time.Time{}
	_, err := runAsUser(context.Background(), k.environ, fmt.Sprintf("add-generic-password -U -a %q -s %q -X %x\n", k.account(), k.service, data), "security", "-i")
	return err
}

// backUp saves a login in a second entry.
func (k *keychain) backUp(data []byte) error {
	return (&keychain{environ: k.environ, service: k.service + backupSuffix}).store(data)
}
