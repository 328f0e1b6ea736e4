package registry

import (
	"bytes"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v4"

	"github.com/symphony/symphony/internal/proc"
)

// standIn is what commands have in place of a credential that a tool insists on. The proxy replaces it.
const standIn = "added-by-symphony"

// usersFile is a configuration file outside the checkout.
type usersFile struct {
	// path may begin with ~ or a variable.
	path string
	// variables name the file, if the user has it elsewhere. The first is set to redirect a tool.
	variables []string
}

// cleanCopy is a file of the user's, without its credentials.
type cleanCopy struct {
	usersFile
	// original is where the user has the file.
	original, text string
}

var (
	secretName = regexp.MustCompile(`(?i)token|secret|passw|passphrase|pwd|credential|auth($|[^o])|authoriz|(pass|key|keyfile|[-_.]pat|^otp)($|[^a-z])`)
	proxyName  = regexp.MustCompile(`(?i)(^|[._])(https?[-_.]?|no[-_]?|all_)?proxy(host|port|user|password)?($|[^a-z])|nonProxyHosts`)
	// userInfo matches a web address up to the end of its user and password.
	userInfo  = regexp.MustCompile(`(?i)((?:https?|socks5h?)\\?://)([^\s/"'<>]+)@`)
	comment   = regexp.MustCompile(`(?m)^[ \t]*[#;].*\n?`)
	reference = regexp.MustCompile(`\$\{(?:env\.)?(\w+)(?:\?|:?-([^}]*))?\}`)
	word      = regexp.MustCompile(`[\w.-]+`)
)

func withoutUserInfo(text string) string { return userInfo.ReplaceAllString(text, "$1") }

// noteUserInfo remembers the passwords in the addresses of text.
func (s *Settings) noteUserInfo(text string) {
	for _, match := range userInfo.FindAllStringSubmatch(text, -1) {
		if _, password, _ := strings.Cut(match[2], ":"); !strings.Contains(password, "${") && password != "x-oauth-basic" {
			plain, _ := url.PathUnescape(password)
			s.secrets = append(s.secrets, password, plain)
		}
	}
}

// open returns the text of one of the user's files. Commands get that file as it is if nothing
// in it hints at a credential or a proxy. Otherwise, they get what clean makes of it.
func (s *Settings) open(f usersFile, clean func(string) string) string {
	return s.openIf(f, clean, hintsAtSecret)
}

func hintsAtSecret(text string) bool {
	return slices.ContainsFunc(word.FindAllString(text, -1), func(w string) bool {
		return secretName.MatchString(w) || proxyName.MatchString(w) && !strings.HasPrefix(w, "proxy.") // That is a host.
	})
}

// openIf is [Settings.open] with another test for a credential.
func (s *Settings) openIf(f usersFile, clean func(string) string, sensitive func(string) bool) string {
	original := s.path(f.path)
	if elsewhere := s.getenv(f.variables...); elsewhere != "" {
		s.files = append(s.files, original) // The tool does not read it, so commands need not.
		original = s.path(elsewhere)
	}
	text := read(original)
	if userInfo.MatchString(text) || sensitive(text) {
		s.noteUserInfo(text)
		s.files, s.copies = append(s.files, original), append(s.copies, cleanCopy{f, original, withoutUserInfo(clean(text))})
	} else if text != "" {
		s.readable = append(s.readable, original)
	}
	return text
}

// expand replaces each ${NAME} in the value of a setting. Some tools fail if such a variable is
// not set, so commands get a stand-in for one that holds a credential, and an address without its login.
func (s *Settings) expand(key, value string) string {
	return reference.ReplaceAllStringFunc(value, func(text string) string {
		match := reference.FindStringSubmatch(text)
		name, value := match[1], s.getenv(match[1])
		switch {
		case value == "":
			return match[2]
		case len(proc.Allowed([]string{name + "="})) > 0:
		case secretName.MatchString(key) || secretName.MatchString(name):
			s.standIns = append(s.standIns, name+"="+standIn)
		case webAddress.MatchString(value):
			s.standIns = append(s.standIns, name+"="+withoutUserInfo(value))
		}
		return value
	})
}

// setting matches a line of an INI, properties or .yarnrc file, with the indented lines that continue it.
var setting = regexp.MustCompile(`(?m)^[ \t]*"?([^\s="\[][^\s="]*)"?[ \t]*[= \t][ \t]*(.*(?:\\\r?\n.*|\n[ \t]+[^\s=]+[ \t\r]*$)*)\n?`)

// settings returns the settings of such a file.
func settings(text string) map[string]string {
	found := map[string]string{}
	for _, match := range setting.FindAllStringSubmatch(comment.ReplaceAllString(text, ""), -1) {
		found[strings.TrimSuffix(match[1], ":")] = strings.Trim(match[2], "\"' \t\r")
	}
	return found
}

// cleanLines removes the comments, credentials and proxies from such a file.
func cleanLines(text string) string {
	return setting.ReplaceAllStringFunc(comment.ReplaceAllString(text, ""), func(line string) string {
		key := setting.FindStringSubmatch(line)[1]
		if key = key[strings.LastIndexByte(strings.TrimSuffix(key, ":"), ':')+1:]; secretName.MatchString(key) || proxyName.MatchString(key) {
			return ""
		}
		return line
	})
}

// tree is a YAML or TOML document.
type tree map[string]any

func parseYAML(text string) (t map[string]any) {
	_ = yaml.Unmarshal([]byte(text), &t) // A broken file says nothing.
	return t
}

func parseTOML(text string) (t map[string]any) {
	_ = toml.Unmarshal([]byte(text), &t) // A broken file says nothing.
	return t
}

func cleanYAML(text string) string { return writeYAML(cleanTree(parseYAML(text))) }

func cleanTOML(text string) string { return writeTOML(cleanTree(parseTOML(text))) }

func writeYAML(node any) string {
	data, _ := yaml.Marshal(node) // What was parsed can be written.
	return string(data)
}

func writeTOML(node any) string {
	var data bytes.Buffer
	_ = toml.NewEncoder(&data).Encode(node) // What was parsed can be written.
	return data.String()
}

// cleanTree removes proxies and programs that supply credentials, and puts stand-ins in place of credentials.
func cleanTree(node any) any {
	switch node := node.(type) {
	case map[string]any:
		maps.DeleteFunc(node, func(key string, value any) bool {
			_, table := value.(map[string]any)
			return key == "_auth" || strings.Contains(key, "credential-") || key == "tokenHelper" || !table && proxyName.MatchString(key)
		})
		for key, value := range node {
			node[key] = cleanTree(value)
			switch value := value.(type) {
			case string, int, int64:
				if secretName.MatchString(key) {
					node[key] = standIn
				}
			case map[string]any: // Cargo's [env] has NAME = {value = "..."}.
				if value["value"] != nil && secretName.MatchString(key) {
					value["value"] = standIn
				}
			}
		}
	case []any:
		for _, item := range node {
			cleanTree(item)
		}
	case []map[string]any:
		for _, item := range node {
			cleanTree(item)
		}
	}
	return node
}

// at returns the table at a path of keys. It is empty if there is none.
func (t tree) at(keys ...string) tree {
	for _, key := range keys {
		t, _ = t[key].(map[string]any)
	}
	return t
}

// text returns a string, or a list of strings joined by spaces.
func (t tree) text(key string) string {
	list, _ := t[key].([]any)
	var words []string
	for _, item := range append(list, t[key]) {
		if text, ok := item.(string); ok {
			words = append(words, text)
		}
	}
	return strings.Join(words, " ")
}

// tables returns a list of tables.
func (t tree) tables(key string) []map[string]any {
	tables, _ := t[key].([]map[string]any)
	inline, _ := t[key].([]any)
	for _, item := range inline {
		if table, ok := item.(map[string]any); ok {
			tables = append(tables, table)
		}
	}
	return tables
}
