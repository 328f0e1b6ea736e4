package secret

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)secret|(token|key|passw(or)?d|passphrase|credentials?)$`)
	// A value that is a path, a number or a short word would be masked where it is no secret.
	commonValue = regexp.MustCompile(`^([/~].*|\d+|[A-Za-z]{0,11})$`)
)

// InSettings returns the secrets among NAME=value settings, such as an
// environment or the lines of a .env file: by their names, and in addresses.
func InSettings(settings []string) (secrets []string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		value = strings.Trim(strings.TrimSpace(value), `"'`)
		if address, err := url.Parse(value); err == nil && address.User != nil {
			value, _ = address.User.Password()
		} else if !secretName.MatchString(strings.TrimSpace(name)) {
			continue
		}
		if !commonValue.MatchString(value) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}
