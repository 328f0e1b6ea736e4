package secret

import (
	"math/rand/v2"
	"testing"
)

func TestTrigramFilterLetsEveryPartOfItsTextThrough(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for size := range 60 {
		text := make([]byte, size)
		_, _ = random.Read(text)
		s := newTrigramFilter(string(text))
		for end := range size + 1 {
			for start := range end + 1 {
				if s.lacks(string(text[start:end])) {
					t.Fatalf("it says that %q lacks %q", text, text[start:end])
				}
			}
		}
		if !s.lacks("password") {
			t.Errorf("it lets a word through that %q lacks", text)
		}
	}
}
