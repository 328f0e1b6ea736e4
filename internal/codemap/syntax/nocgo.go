//go:build !cgo

package syntax

// Available reports whether this build can parse.
const Available = false

type nativeTree struct{}

// Parse returns [ErrUnavailable].
func Parse(Language, []byte) (*Tree, error) { return nil, ErrUnavailable }

// Close does nothing.
func (*Tree) Close() {}

// Query cannot be made in this build.
type Query struct{}

// CompileQuery returns [ErrUnavailable], unless the language is unknown.
func CompileQuery(lang Language, _ string) (*Query, error) {
	switch lang {
	case TypeScript, TSX, JavaScript, Python, Go:
		return nil, ErrUnavailable
	}
	return nil, unknown(lang)
}

// Matches returns [ErrUnavailable].
func (*Query) Matches(*Tree) ([]Match, error) { return nil, ErrUnavailable }
