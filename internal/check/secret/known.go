package secret

import (
	"net/url"
	"regexp"
	"strings"
)

// Known is a secret that is recognised by its value.
type Known struct {
	// Name is the variable or setting that holds it. It is empty for a secret that a rule found.
	Name string
	Text string
}

var (
	secretName = regexp.MustCompile(`(?i)secret|(token|key|passw(or)?d|passphrase|credentials?|_(pass|pwd|auth))$`)
	// A value that is a path, a number or a short word would be masked where it is no secret.
	commonValue = regexp.MustCompile(`^([/~].*|\d+|[A-Za-z]{0,11})$`)
	// settingValue captures a value in either kind of quotes, or one before a comment.
	settingValue = regexp.MustCompile(`^(?:"(.*?)"|'(.*?)'|([^"'].*?))\s+#.*$`)
	// randomValue matches a value without spaces that has digits among its letters.
	randomValue = regexp.MustCompile(`^[\w+/=.-]*(\d[A-Za-z]+\d[A-Za-z]*){2}[\w+/=.-]*$`)
)

// InSettings returns the secrets among NAME=value settings, such as an environment or the lines of a .env
// file. A secret is a value whose name suggests one, or the password in a URL.
func InSettings(settings []string) (secrets []Known) {
	for _, setting := range settings {
		name, value := split(setting)
		if address, err := url.Parse(value); err == nil && address.User != nil {
			value, _ = address.User.Password()
		} else if !secretName.MatchString(name) {
			continue
		}
		if !commonValue.MatchString(value) {
			secrets = append(secrets, Known{name, value})
		}
	}
	return secrets
}

// InCredentials returns the values that look random, whatever their names. It is for NAME=value settings
// that the user keeps from agents.
func InCredentials(settings []string) (secrets []Known) {
	for _, setting := range settings {
		if name, value := split(setting); looksRandom(value) && !commonValue.MatchString(value) {
			secrets = append(secrets, Known{name, value})
		}
	}
	return secrets
}

func looksRandom(value string) bool { return len(value) >= 16 && randomValue.MatchString(value) }

func split(setting string) (name, value string) {
	name, value, _ = strings.Cut(setting, "=")
	name = strings.TrimSpace(name)
	value = settingValue.ReplaceAllString(strings.TrimSpace(value), "$1$2$3")
	return name[strings.LastIndexAny(name, " \t")+1:], strings.Trim(value, `"'`)
}
