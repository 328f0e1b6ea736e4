// Package noise recognises, by name alone, the files and words that a search for a brief should pass over.
// The code map and the memory share it, so that both leave out the same things.
package noise

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

func set(words string) map[string]bool {
	all := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		all[word] = true
	}
	return all
}

var commonWords = set(`add added adding all allow also bug can change changed chore code create default do doc feat feature file fix fixed
	function get has if implement improve instead into issue let make more need new no not now only option refactor remove removed
	set should so support test then type update updated use used user using value we when which will`)

// IsCommon reports whether a lower-case word is so frequent in goals that it says little about their subject.
func IsCommon(word string) bool {
	return commonWords[word] || commonWords[strings.TrimSuffix(word, "s")]
}

var (
	// secondaryFolders hold code from elsewhere, build output, old copies, examples and tests.
	secondaryFolders = set(`node_modules vendor vendored third_party third-party thirdparty venv yarn dist deno_dist generated
		archived deprecated legacy old versioned_docs example examples sample samples demo demos benchmarks
		test tests testdata fixtures mocks snapshots e2e`)
	secondaryCode = regexp.MustCompile(`[._](test|spec|min|gen|generated|pb|pb2|old|bak)\.\w+$|^test_.*\.py$|^(LICEN[CS]E|COPYING|NOTICE)`)
	// pastRecord matches a doc that records the past, by its own name or by its folder's.
	pastRecord = regexp.MustCompile(`(?i)(^|/)\.?(change[-_]?logs?([-_][^/]*)?|changes|changesets?|history|news|releases|release[-_]?notes?([-_][^/]*)?|whats[-_]?new|blog|archive)` +
		`([-_]v?\d[^/]*|[./].*)?$`)
	docs = strings.Fields(".md .mdx .markdown .rst .adoc .asciidoc")
)

// IsSecondary reports whether a file is something other than the project's current code and docs, such as a
// test, an example, a copy or a changelog. Such files repeat the words of the real code, often in an outdated form.
func IsSecondary(file string) bool {
	dir, name := path.Split(file)
	for folder := range strings.SplitSeq(dir, "/") {
		if secondaryFolders[strings.ToLower(strings.Trim(folder, "._"))] {
			return true
		}
	}
	if ext := strings.ToLower(path.Ext(name)); ext == ".txt" || slices.Contains(docs, ext) {
		return pastRecord.MatchString(file) || secondaryCode.MatchString(name)
	}
	return secondaryCode.MatchString(name)
}

var (
	credentialFile = regexp.MustCompile(`(?i)(^|/)(\.env(rc)?\b|id_(rsa|dsa|ecdsa|ed25519)|[._](netrc|npmrc|pypirc|pgpass|htpasswd|ssh|aws|gnupg|kube)\b)` +
		`|\.(env|pem|key|crt|cert?|csr|der|pub|p7b|p8|p12|pfx|ppk|jks|jwks?|keystore|keytab|gpg|pgp|asc|kdbx|tfstate|tfvars)(\.(txt|json|bak|enc|example|sample))?$`)
	credentialWord = regexp.MustCompile(`(?i)(^|[^a-z])((api|priv|private)?key|cert|certificate|credential|cred|secret|token|password|passwd|rsa|kubeconfig|service[-_]?account)s?([^a-z]|$)`)
	// Code and docs about credentials have the same words in their names, and are not credentials.
	codeAndDocs = append(strings.Fields(`.go .ts .tsx .mts .cts .js .jsx .mjs .cjs .py .pyi .rb .rs .java .kt .scala .swift .cs
		.c .h .cc .cpp .hpp .php .dart .sh .sql .proto .prisma`), docs...)
)

// IsCredential reports whether a path suggests a key, a certificate, a password or a .env file.
func IsCredential(file string) bool {
	return credentialFile.MatchString(file) || !slices.Contains(codeAndDocs, path.Ext(file)) && credentialWord.MatchString(file)
}

var keyText = regexp.MustCompile(`-----(BEGIN|END) [A-Z]|PuTTY-User-Key-File|AGE-SECRET-KEY-|"kty"\s*:`)

// HasKey reports whether text holds a key or a certificate in one of the usual text formats.
func HasKey(text string) bool { return keyText.MatchString(text) }
