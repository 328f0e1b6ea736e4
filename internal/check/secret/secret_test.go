package secret_test

import (
	"crypto/sha512"
	"encoding/base64"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/check/secret"
)

// madeUp returns the same letters and digits each time, so that nothing like a key is committed.
func madeUp(n int) string {
	sum := sha512.Sum512([]byte{byte(n)})
	return strings.NewReplacer("+", "a", "/", "b").Replace(base64.StdEncoding.EncodeToString(sum[:]))[:n]
}

func privateKey() string {
	const name = "RSA PRIVATE" + " KEY-----\n"
	return "-----BEGIN " + name + madeUp(64) + "\n" + madeUp(63) + "\n-----END " + name
}

func TestAStreamIsMaskedHoweverItIsCut(t *testing.T) {
	text := "using ghp_" + madeUp(36) + "\n" + privateKey() + `{"text": "api_key = \"` + madeUp(32) + `\"\n"}` + "\nlast ghp_" + madeUp(36)
	for seed := range uint64(50) {
		var masker secret.Masker
		var out strings.Builder
		w, r := masker.Writer(&out), rand.New(rand.NewPCG(seed, 0))
		for rest := text; rest != ""; {
			n := min(len(rest), 1+r.IntN(60))
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if want := "using [secret]\n[secret]\n" + `{"text": "api_key = \"[secret]\"\n"}` + "\nlast [secret]"; w.Close() != nil || out.String() != want {
			t.Fatalf("seed %d gives\n%s", seed, out.String())
		}
	}
}

func TestOneLineOfARememberedKeyIsMasked(t *testing.T) {
	var masker secret.Masker
	masker.Remember(secret.Known{Text: secret.Builtin().Find("", privateKey())[0].Text})
	if got := masker.Mask("+" + madeUp(64) + "\n[The diff is cut here]"); got != "+[secret]\n[The diff is cut here]" {
		t.Error(got)
	}
}

func TestScrubbingMovesNothing(t *testing.T) {
	var masker secret.Masker
	masker.Remember(secret.Known{Text: madeUp(12)})
	name := filepath.Join(t.TempDir(), "transcript")
	if err := os.WriteFile(name, []byte("a "+madeUp(12)+" b"), 0o600); err != nil {
		t.Fatal(err)
	}
	held, err := masker.Scrub(name)
	if got, _ := os.ReadFile(name); !held || err != nil || string(got) != "a [secret]     b" {
		t.Errorf("%q, %v, %v", got, held, err)
	}
}

func BenchmarkMaskLog(b *testing.B) {
	var m secret.Masker
	chunk := strings.Repeat("ok   a line that says nothing of any use to anyone at all, and goes on for a while longer\n", 400)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		m.Mask(chunk)
	}
}
