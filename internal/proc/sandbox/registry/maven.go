package registry

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

type mavenRepository struct {
	ID  string `xml:"id"`
	URL string `xml:"url"`
}

// mavenFile is the part of settings.xml, settings-security.xml or pom.xml that concerns repositories.
type mavenFile struct {
	Repositories       []mavenRepository `xml:"repositories>repository"`
	PluginRepositories []mavenRepository `xml:"pluginRepositories>pluginRepository"`
	Mirrors            []mavenRepository `xml:"mirrors>mirror"`
	Profiles           []mavenFile       `xml:"profiles>profile"`
	Servers            []struct {
		ID       string `xml:"id"`
		Username string `xml:"username"`
		Password string `xml:"password"`
		Headers  []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"configuration>httpHeaders>property"`
	} `xml:"servers>server"`
	Proxies []struct {
		Active   string `xml:"active"`
		Host     string `xml:"host"`
		Port     string `xml:"port"`
		Username string `xml:"username"`
		Password string `xml:"password"`
		Except   string `xml:"nonProxyHosts"`
	} `xml:"proxies>proxy"`
	Properties struct {
		Items []struct {
			XMLName xml.Name
			Value   string `xml:",chardata"`
		} `xml:",any"`
	} `xml:"properties"`
	Master string `xml:"master"`
}

func parseMaven(text string) (f mavenFile, ok bool) {
	ok = parseXML(text, &f)
	return f, ok
}

func parseXML(text string, into any) bool {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil } // Addresses are ASCII in any of them.
	return decoder.Decode(into) == nil
}

var (
	mavenSecrets  = regexp.MustCompile(`(?s)<!--.*?-->|<servers[\s>].*?</servers\s*>|<proxies[\s>].*?</proxies\s*>`)
	mavenElement  = regexp.MustCompile(`(?s)<([\w.-]+)>(?:<!\[CDATA\[.*?\]\]>|[^<])+</`)
	mavenExamples = regexp.MustCompile(`>(proxypass|repopwd|/path/to/private/key|optional; leave empty if not used\.)<`)
	mavenProperty = regexp.MustCompile(`\$\{[\w.-]+\}`)
)

func cleanMaven(text string) string {
	if _, ok := parseMaven(text); !ok {
		return "<settings/>\n"
	}
	return mavenElement.ReplaceAllStringFunc(mavenSecrets.ReplaceAllString(text, ""), func(element string) string {
		if name := mavenElement.FindStringSubmatch(element)[1]; secretName.MatchString(name) {
			return "<" + name + ">" + standIn + "</"
		}
		return element
	})
}

// hasMavenSecret passes over the examples in the comments of the file that comes with Maven.
func hasMavenSecret(text string) bool {
	return strings.Contains(text, "<httpHeaders") || slices.ContainsFunc(mavenElement.FindAllStringSubmatch(mavenExamples.ReplaceAllString(text, "><"), -1), func(element []string) bool {
		return secretName.MatchString(element[1])
	})
}

// withMavenSettings is for a sandbox that cannot mount. Maven fails if it may not read the settings in its installation.
func (s *Settings) withMavenSettings(place proc.Place, dir string) (proc.Place, error) {
	i := slices.IndexFunc(s.copies, func(c cleanCopy) bool { return c.original == s.mavenSettings })
	if i < 0 || canMount(place) {
		return place, nil
	}
	conf := filepath.Join(dir, "maven")
	if err := os.MkdirAll(conf, 0o700); err != nil {
		return place, err
	}
	for _, name := range []string{"logging", "toolchains.xml"} {
		_ = os.Symlink(s.besideProgram("mvn", "../conf/"+name), filepath.Join(conf, name)) // It may be there already.
	}
	place = s.withJavaOptions(place, "-Dmaven.conf="+conf).Reaching(proc.Reach{Read: []string{conf}})
	return place, write(filepath.Join(conf, "settings.xml"), []byte(s.copies[i].text))
}

func (s *Settings) findMaven() {
	security := s.path("~/.m2/settings-security.xml")
	s.files = append(s.files, security)
	s.readable = append(s.readable, s.path("~/.m2/toolchains.xml"))
	s.mavenSettings = resolved(s.besideProgram("mvn", "../conf/settings.xml"))
	versions := append(installsOf("m*v*n*"), "~/.sdkman/candidates/m*v*n*/*", "$SDKMAN_DIR/candidates/m*v*n*/*", "$MAVEN_HOME", "$M2_HOME", s.besideProgram("mvn", ".."))
	for _, path := range s.installedFiles(versions, "conf/settings*.xml*", "*/conf/settings*.xml*") {
		s.openIf(usersFile{path: path}, cleanMaven, hasMavenSecret)
	}
	texts := []string{read(s.mavenSettings), s.open(usersFile{path: "~/.m2/settings.xml"}, cleanMaven)}
	for _, path := range s.inCheckout("settings.xml", "pom.xml") {
		texts = append(texts, read(path))
	}
	var files []mavenFile
	properties := map[string]string{}
	for _, text := range texts {
		f, _ := parseMaven(text)
		files = append(append(files, f), f.Profiles...)
	}
	for _, f := range slices.Backward(files) { // The user's settings win.
		for _, property := range f.Properties.Items {
			properties["${"+property.XMLName.Local+"}"] = strings.TrimSpace(property.Value)
		}
	}
	keys, _ := parseMaven(read(security))
	value := func(text string) string {
		text = mavenProperty.ReplaceAllStringFunc(strings.TrimSpace(text), func(name string) string {
			if value, ok := properties[name]; ok {
				return value
			}
			return name
		})
		return decryptMaven(s.expand("", text), decryptMaven(keys.Master, "settings.security"))
	}

	logins := map[string]http.Header{}
	for _, f := range files {
		for _, server := range f.Servers {
			header := http.Header{}
			if password := value(server.Password); password != "" {
				header.Set("Authorization", s.basic(value(server.Username), password))
			}
			for _, h := range server.Headers {
				header.Set(value(h.Name), value(h.Value))
			}
			if len(header) > 0 {
				logins[value(server.ID)] = header
			}
		}
		for _, p := range f.Proxies {
			if value(p.Active) != "false" {
				s.toolProxy.noteJava(value(p.Host), value(p.Port), value(p.Username), value(p.Password), value(p.Except))
				s.secrets = append(s.secrets, value(p.Password))
			}
		}
	}
	for _, f := range files {
		for _, r := range slices.Concat(f.Repositories, f.PluginRepositories, f.Mirrors) {
			// Maven's own settings block plain HTTP with a mirror at this address.
			if where := value(r.URL); where != "http://0.0.0.0/" {
				if scope, ok := s.add(registry, where); ok && logins[value(r.ID)] != nil {
					s.addHeader(scope, logins[value(r.ID)])
				}
			}
		}
	}
}

var mavenEncrypted = regexp.MustCompile(`\{([A-Za-z0-9+/=]{40,})\}`)

// decryptMaven undoes `mvn --encrypt-password`. It returns any other text as it is.
func decryptMaven(text, password string) string {
	match := mavenEncrypted.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	// The data is a salt, the length of some filler, the ciphertext and the filler.
	const salt = 8
	data, err := base64.StdEncoding.DecodeString(match[1])
	if err != nil {
		return text
	}
	size := len(data) - salt - 1 - int(data[salt])
	if size <= 0 || size%aes.BlockSize != 0 {
		return text
	}
	keyAndVector := sha256.Sum256(append([]byte(password), data[:salt]...))
	block, _ := aes.NewCipher(keyAndVector[:aes.BlockSize]) // The key has a valid length.
	plain := make([]byte, size)
	cipher.NewCBCDecrypter(block, keyAndVector[aes.BlockSize:]).CryptBlocks(plain, data[salt+1:][:size])
	if padding := int(plain[size-1]); padding <= aes.BlockSize {
		return string(plain[:size-padding])
	}
	return text
}
