package registry

import (
	"cmp"
	"crypto/rand"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

var (
	// gradleRepository matches maven("...") or maven { ... }, with up to two levels of blocks in it.
	gradleRepository = regexp.MustCompile(`\bmaven\s*(?:\([^{}\n]*\))?\s*(?:\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})?`)
	gradleField      = regexp.MustCompile(`\b(name|url|username|password)\b[ =(]+([^;\n]*)`)
	gradleString     = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	// gradleAssignment matches what gives a name the text that follows, as in password = 'x', setPassword("x") or ext["token"] = "x".
	gradleAssignment = regexp.MustCompile(`([\w.-]+)(?:['"][\])]?\s*(?:[=,:]|\?:)|(?::\s*String)?\s*[=(:]?)\s*$`)
	userName         = regexp.MustCompile(`(?i)user(name)?$|actor$`)
)

// cleanGradle keeps each credential's name, since a build script fails without a property that it uses.
func cleanGradle(text string) string {
	return setting.ReplaceAllStringFunc(comment.ReplaceAllString(text, ""), func(line string) string {
		switch key, _, _ := strings.Cut(setting.FindStringSubmatch(line)[1], ":"); {
		case proxyName.MatchString(key):
			return ""
		case secretName.MatchString(key):
			return key + "=" + standIn + "\n"
		default:
			return line
		}
	})
}

// findGradle reads Gradle's properties. Its repositories are in programs, so only the usual forms are found.
func (s *Settings) findGradle() {
	properties := settings(read(filepath.Join(s.checkout, "gradle.properties")))
	maps.Copy(properties, settings(s.open(usersFile{path: "$GRADLE_USER_HOME/gradle.properties"}, cleanGradle)))
	for _, scheme := range []string{"systemProp.https.", "systemProp.http."} {
		s.toolProxy.noteJava(properties[scheme+"proxyHost"], properties[scheme+"proxyPort"], properties[scheme+"proxyUser"],
			properties[scheme+"proxyPassword"], properties["systemProp.http.nonProxyHosts"])
	}
	// value returns the first property or variable that an expression names.
	value := func(expression string) string {
		for _, name := range word.FindAllString(expression, -1) {
			name = strings.TrimPrefix(name, "project.")
			for _, variable := range []string{"ORG_GRADLE_PROJECT_" + name, name} {
				if value := s.getenv(variable); value != "" && (userName.MatchString(name) || secretName.MatchString(name)) {
					s.standIns = append(s.standIns, variable+"="+standIn)
					return value
				}
			}
			if value := properties[name]; value != "" {
				return strings.ReplaceAll(value, `\:`, ":")
			}
		}
		return ""
	}
	scripts := s.openInitScripts()
	own := len(scripts)
	for _, path := range s.inCheckout("*.gradle", "*.gradle.kts") {
		scripts = append(scripts, read(path))
	}
	for i, script := range scripts {
		script, _, _ := strings.Cut(script, "publishing {")
		for _, block := range gradleRepository.FindAllString(script, -1) {
			fields := map[string]string{}
			for _, match := range gradleField.FindAllStringSubmatch(block, -1) {
				fields[match[1]] = cmp.Or(fields[match[1]], match[2])
			}
			name := word.FindString(fields["name"])
			scope, ok := s.add(registry, cmp.Or(webAddress.FindString(block), value(fields["url"])))
			password := value(fields["password"] + " " + name + "Password")
			if text := gradleString.FindString(fields["password"]); i < own && text != "" && strings.HasPrefix(fields["password"], text) && !strings.HasPrefix(text, `"$`) {
				password = text[1 : len(text)-1]
			}
			if ok && password != "" {
				s.addLogin(scope, s.basic(cmp.Or(value(fields["username"]+" "+name+"Username"), word.FindString(fields["username"])), password))
			}
		}
	}
}

// cleanInitScript puts a stand-in for each text that a script assigns to a credential's name, or to a header's value.
func cleanInitScript(text string) string {
	clean, done := "", 0
	for _, at := range gradleString.FindAllStringIndex(text, -1) {
		line := text[strings.LastIndexByte(text[:at[0]], '\n')+1 : at[0]]
		if name := gradleAssignment.FindStringSubmatch(line); name != nil && (secretName.MatchString(name[1]) || name[1] == "value") && !strings.HasPrefix(text[at[0]:], `"$`) {
			clean, done = clean+text[done:at[0]]+`"`+standIn+`"`, at[1]
		}
	}
	return clean + text[done:]
}

// openInitScripts returns the scripts that Gradle runs before each of the user's builds.
func (s *Settings) openInitScripts() (scripts []string) {
	changes := func(text string) bool { return cleanInitScript(text) != text }
	for _, name := range []string{"init.gradle", "init.gradle.kts"} {
		scripts = append(scripts, s.openIf(usersFile{path: "$GRADLE_USER_HOME/" + name}, cleanInitScript, changes))
	}
	s.initScripts = map[string]string{}
	for _, path := range s.glob([]string{"$GRADLE_USER_HOME"}, "init.d/*") {
		if !strings.HasSuffix(strings.TrimSuffix(path, ".kts"), ".gradle") {
			s.files = append(s.files, path)
			continue
		}
		text := s.openIf(usersFile{path: path}, cleanInitScript, changes)
		scripts, s.initScripts[filepath.Base(path)] = append(scripts, text), withoutUserInfo(cleanInitScript(text))
	}
	return scripts
}

// moveInitScripts gives a moved Gradle home a folder of clean scripts in place of its link to the user's.
// Commands can write there, so nothing here follows a link out of it.
func (s *Settings) moveInitScripts(place proc.Place) error {
	moved, ok := s.moved(place, "$GRADLE_USER_HOME")
	if !ok || missing(filepath.Join(moved, "init.d")) {
		return nil
	}
	root, err := os.OpenRoot(moved)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Lstat("init.d"); err == nil && !info.IsDir() {
		_ = root.Remove("init.d") // Another command may have been first.
	}
	if err := root.MkdirAll("init.d", 0o700); err != nil {
		return err
	}
	present, _ := fs.Glob(root.FS(), "init.d/*") // The pattern is valid.
	for _, path := range present {
		if _, ok := s.initScripts[filepath.Base(path)]; !ok {
			_ = root.RemoveAll(path) // As above.
		}
	}
	for name, text := range s.initScripts {
		draft := ".draft" + rand.Text()
		if err := cmp.Or(root.WriteFile(draft, []byte(text), 0o600), root.Rename(draft, "init.d/"+name)); err != nil {
			return err
		}
	}
	return nil
}
