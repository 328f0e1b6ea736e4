package secret_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/check/secret"
)

func TestARepositoryRuleMeansWhatItMeansToGitleaks(t *testing.T) {
	const (
		pin    = "regex = 'pin=(\\S+)'\n"
		except = pin + "[[rules.allowlists]]\n"
		two    = "pin=abcd\npin=wxyz # fake"
	)
	// want lists each finding as LINE:SECRET.
	for name, c := range map[string]struct{ rule, text, want string }{
		"whole match":          {`regex = 'pin=\S+'`, "\npin=abcd", "1:pin=abcd"},
		"first filled group":   {`regex = '(old)?pin=(\S+)'`, "pin=abcd", "0:abcd"},
		"named group":          {"regex = '(pin)=(\\S+)'\nsecretGroup = 2", "pin=abcd", "0:abcd"},
		"missing group":        {pin + "secretGroup = 2", "pin=abcd", ""},
		"line of the secret":   {`regex = '\s?pin:\s*(\S+)'`, "a\npin:\n abcd\npin: wxyz", "2:abcd 3:wxyz"},
		"entropy must exceed":  {pin + "entropy = 2.0", "pin=abcd pin=abcde", "0:abcde"},
		"keyword in any case":  {pin + "keywords = ['Bank']", "BANK pin=abcd", "0:abcd"},
		"keyword absent":       {pin + "keywords = ['bank']", two, ""},
		"path alone":           {`path = '\.env$'`, "", "0:"},
		"exempt path alone":    {"path = '\\.env$'\n[[rules.allowlists]]\npaths = ['^app/']", "", ""},
		"other path":           {pin + `path = '\.py$'`, two, ""},
		"allow comment":        {pin, "pin=abcd # gitleaks:allow", "0:abcd"},
		"allowed secret":       {except + "regexes = ['^abcd$']", two, "1:wxyz"},
		"allowed match":        {except + "regexTarget = 'match'\nregexes = ['^pin=w']", two, "0:abcd"},
		"allowed line":         {except + "regexTarget = 'line'\nregexes = ['fake$']", two, "0:abcd"},
		"stop word":            {except + "stopwords = ['XY']", two, "0:abcd"},
		"any condition":        {except + "paths = ['^app/']\nstopwords = ['xy']", two, ""},
		"all conditions":       {except + "condition = 'AND'\npaths = ['^app/']\nstopwords = ['xy']", two, "0:abcd"},
		"one condition unmet":  {except + "condition = 'AND'\npaths = ['^lib/']\nstopwords = ['xy']", two, "0:abcd 1:wxyz"},
		"condition on commits": {except + "condition = 'AND'\ncommits = ['abc']\nstopwords = ['xy']", two, "0:abcd 1:wxyz"},
	} {
		t.Run(name, func(t *testing.T) {
			scanner, err := secret.NewScanner("[[rules]]\nid = 'own'\n" + c.rule)
			if err != nil {
				t.Fatal(err)
			}
			var found []string
			for _, s := range scanner.Find("app/.env", c.text) {
				found = append(found, fmt.Sprintf("%d:%s", s.Line, s.Text))
			}
			if got := strings.Join(found, " "); got != c.want {
				t.Errorf("found %q, want %q", got, c.want)
			}
		})
	}
}
