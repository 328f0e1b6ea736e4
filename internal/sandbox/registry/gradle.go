package registry

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// gradleRepository matches maven("...") or maven { ... }, with up to two levels of blocks in it.
	gradleRepository = regexp.MustCompile(`\bmaven\s*(?:\([^{}\n]*\))?\s*(?:\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})?`)
	gradleField      = regexp.MustCompile(`\b(name|url|username|password)\b[ =(]+([^;\n]*)`)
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
	for _, path := range s.inCheckout("*.gradle", "*.gradle.kts") {
		script, _, _ := strings.Cut(read(path), "publishing {")
		for _, block := range gradleRepository.FindAllString(script, -1) {
			fields := map[string]string{}
			for _, match := range gradleField.FindAllStringSubmatch(block, -1) {
				fields[match[1]] = cmp.Or(fields[match[1]], match[2])
			}
			name := word.FindString(fields["name"])
			scope, ok := s.add(registry, cmp.Or(webAddress.FindString(block), value(fields["url"])))
			if password := value(fields["password"] + " " + name + "Password"); ok && password != "" {
				s.addLogin(scope, s.basic(cmp.Or(value(fields["username"]+" "+name+"Username"), word.FindString(fields["username"])), password))
			}
		}
	}
}
