package document

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Duration is a length of time as people write it: 90m, 1h 30m or 2 min.
// In JSON it is a string.
type Duration time.Duration

// String formats d as [time.Duration] does, but without trailing units that are zero.
func (d Duration) String() string {
	s := time.Duration(d).String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

var (
	bareNumber = regexp.MustCompile(`^[\d.]+$`)
	unitWord   = regexp.MustCompile(`[a-z]+`)
	// A space between two digits is left in, so that "1 30m" is refused.
	unitSpacing = regexp.MustCompile(`\s*([a-zµ]+)\s*`)
	units       = map[string]string{
		"sec": "s", "secs": "s", "second": "s", "seconds": "s",
		"min": "m", "mins": "m", "minute": "m", "minutes": "m",
		"hr": "h", "hrs": "h", "hour": "h", "hours": "h",
	}
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	s := strings.ToLower(strings.TrimSpace(string(text)))
	if bareNumber.MatchString(s) {
		return fmt.Errorf("%.40s has no unit; write %.40[1]ss for seconds or %.40[1]sm for minutes", s)
	}
	s = unitWord.ReplaceAllStringFunc(s, func(word string) string {
		if unit, ok := units[word]; ok {
			return unit
		}
		return word
	})
	parsed, err := time.ParseDuration(unitSpacing.ReplaceAllString(s, "$1"))
	if err != nil {
		return fmt.Errorf("%.40q is not a length of time; write it in hours, minutes and seconds, such as 90s, 10m or 1h30m", text)
	}
	*d = Duration(parsed)
	return nil
}
