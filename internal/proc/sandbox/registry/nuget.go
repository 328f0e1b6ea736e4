package registry

import (
	"encoding/xml"
	"regexp"
	"strings"
)

// nugetSection is an element of NuGet.Config with its <add key="" value=""/> entries.
type nugetSection struct {
	XMLName xml.Name
	Entries []struct {
		Key   string `xml:"key,attr"`
		Value string `xml:"value,attr"`
	} `xml:"add"`
}

func (n nugetSection) value(key string) string {
	for _, e := range n.Entries {
		if strings.EqualFold(e.Key, key) {
			return e.Value
		}
	}
	return ""
}

type nugetFile struct {
	Sources     nugetSection `xml:"packageSources"`
	Credentials struct {
		Sources []nugetSection `xml:",any"`
	} `xml:"packageSourceCredentials"`
}

var (
	nugetSecrets = regexp.MustCompile(`(?is)<!--.*?-->|<packageSourceCredentials\s*>.*?</packageSourceCredentials\s*>|<apikeys\s*>.*?</apikeys\s*>|` +
		`<clientCertificates\s*>.*?</clientCertificates\s*>|<add\s[^>]*key=["'](https?|no)_proxy[^>]*(/>|>\s*</add>)`)
	nugetReference = regexp.MustCompile(`%(\w+)%`)
	nugetIndex     = regexp.MustCompile(`(/v3)?/index\.json$`)
)

func cleanNuGet(text string) string {
	if !parseXML(text, &nugetFile{}) {
		return "<configuration/>\n"
	}
	return nugetSecrets.ReplaceAllString(text, "")
}

// findNuGet reads the user's NuGet.Config, and the project's.
func (s *Settings) findNuGet() {
	var all nugetFile // Each file adds to it.
	for _, path := range s.glob([]string{"~/.nuget/NuGet", "$XDG_CONFIG_HOME/NuGet"}, "*.[Cc]onfig", "config/*.[Cc]onfig") {
		parseXML(s.openIf(usersFile{path: path}, cleanNuGet, func(text string) bool { return cleanNuGet(text) != text }), &all)
	}
	for _, path := range s.inCheckout("[Nn]u[Gg]et.[Cc]onfig") {
		parseXML(read(path), &all)
	}
	expand := func(text string) string { return s.expand("", nugetReference.ReplaceAllString(text, "$${$1}")) }
	for _, source := range all.Sources.Entries {
		scope, ok := s.add(registry, nugetIndex.ReplaceAllString(expand(source.Value), ""))
		for _, c := range all.Credentials.Sources {
			if password := expand(c.value("ClearTextPassword")); ok && password != "" && c.XMLName.Local == strings.ReplaceAll(source.Key, " ", "_x0020_") {
				s.addLogin(scope, s.basic(expand(c.value("Username")), password))
			}
		}
	}
}
