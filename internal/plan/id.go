package plan

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxIDLength leaves room for prefixes and suffixes in a 255-byte file name.
const maxIDLength = 128

var idForm = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`)

// Validate returns an error unless the id is safe as a file name, as one part of a git ref and as a
// command's argument.
func (id ID) Validate() error {
	switch s := string(id); {
	case len(s) > maxIDLength:
		return fmt.Errorf("may be at most %d bytes long", maxIDLength)
	case !idForm.MatchString(s):
		return errors.New(`may hold only letters, digits, "_", "-" and ".", and must begin with a letter, a digit or "_"`)
	case strings.Contains(s, ".."), strings.HasSuffix(s, "."), strings.HasSuffix(id.onDisk(), ".lock"):
		return errors.New(`may not hold "..", or end in "." or ".lock"`)
	}
	return nil
}

// onDisk returns the id in a form that is equal for two ids that macOS treats as the same file name.
func (id ID) onDisk() string { return norm.NFC.String(cases.Fold().String(string(id))) }
