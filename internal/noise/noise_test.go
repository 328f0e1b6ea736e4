package noise_test

import (
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/noise"
)

func TestNames(t *testing.T) {
	for name, c := range map[string]struct {
		is      func(string) bool
		yes, no string
	}{
		"common": {noise.IsCommon, "add users fix updates", "invoice login address"},
		"secondary": {
			noise.IsSecondary,
			`CHANGELOG.md pkg/CHANGES.rst HISTORY.md docs/changelog/2017.md CHANGELOG-v1.md docs/release-notes.md .changeset/odd-cats.md
			www/blog/2017-launch.mdx docs/news.txt www/versioned_docs/version-9/api.md examples/a/api.ts third_party/x.go src/_vendor/six.py
			dist/api.js src/__generated__/api.ts api.pb.go api_pb2.py legacy/api.ts src/api.test.ts tests/conftest.py test_api.py LICENSE.md`,
			"README.md docs/api.md docs/history-api.md src/history.ts blog/models.py pkg/archive/zip.go internal/changes/diff.go src/latest.ts",
		},
		"credential": {
			noise.IsCredential,
			`testdata/server.key fixtures/ca.PEM a/b.crt store.p12 fixtures/id_rsa id_ed25519.pub .env fixtures/.env.test prod.env .env.js .envrc
			tests/fixtures/.netrc-nopassword .npmrc fixtures/private_key.txt key.pem.txt testdata/certs/root fixtures/credentials.json
			fixtures/service-account.json secrets/db.yaml fixtures/.ssh/config fixtures/apiKey.json`,
			"auth/credentials.go src/token.ts src/env.ts docs/secrets.md fixtures/keyboard.json fixtures/monkey.json fixtures/invoice.json",
		},
	} {
		for want, list := range map[bool]string{true: c.yes, false: c.no} {
			for text := range strings.FieldsSeq(list) {
				if c.is(text) != want {
					t.Errorf("%s is %s: got %t", text, name, !want)
				}
			}
		}
	}
}
