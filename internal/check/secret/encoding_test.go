package secret_test

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/check/secret"
)

func TestKnownSecretIsFoundInAnyEncodingAtAnyOffset(t *testing.T) {
	encodings := map[string]func(string) string{
		"clear":     func(s string) string { return s },
		"quoted":    strconv.Quote,
		"query":     url.QueryEscape,
		"hex":       func(s string) string { return hex.EncodeToString([]byte(s)) },
		"base64":    func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		"base64url": func(s string) string { return base64.URLEncoding.EncodeToString([]byte(s)) },
		"utf16": func(s string) string {
			wide, _ := binary.Append(nil, binary.BigEndian, utf16.Encode([]rune(s)))
			return string(wide)
		},
	}
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`Z[a-f0-9é%/+?&"]{9,30}Z`).Draw(t, "password")
		around := rapid.StringMatching(`[a-z0-9% =\n]{0,20}`)
		before, after := around.Draw(t, "before"), around.Draw(t, "after")
		var masker secret.Masker
		masker.Remember(secret.Known{Name: "PASSWORD", Text: password})
		for name, encode := range encodings {
			if len(masker.Search([]byte(encode(before+password+after)))) != 1 {
				t.Errorf("it is not found in %s", name)
			}
			if len(masker.Search([]byte(encode(before+password[:len(password)/2]+after)))) != 0 {
				t.Errorf("half of it is found in %s", name)
			}
		}
	})
}

func TestSecretsAmongSettings(t *testing.T) {
	settings := strings.Split(`export A_TOKEN="one two #3" # a comment
DB_PASS=hunter2-hunter2 # a comment
URL=postgres://app:p%40ss-word@db/app
POSTGRES_PASSWORD=postgres
SSH_KEY=~/.ssh/id
REGION=eu-central-1-frankfurt
HELPDESK=h3lp7desk2Qx9ZtV4`, "\n")
	want := []secret.Known{{"A_TOKEN", "one two #3"}, {"DB_PASS", "hunter2-hunter2"}, {"URL", "p@ss-word"}, {"HELPDESK", "h3lp7desk2Qx9ZtV4"}}
	if got := slices.Concat(secret.InSettings(settings), secret.InCredentials(settings)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
