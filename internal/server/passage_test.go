package server

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPassagesInEitherDirectionMakeUpTheFile(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var file strings.Builder
		for range 6 {
			line := strings.Repeat([]string{"a", "é", "€", "😀"}[random.IntN(4)], 1<<random.IntN(18))
			file.WriteString(strings.Repeat(line+"\n", 1+random.IntN(1+maxText/len(line))))
		}
		text := file.String()[:file.Len()-random.IntN(2)]
		read := func(at position) Passage {
			p, err := readPassage(strings.NewReader(text), int64(len(text)), at)
			if err != nil || p.Text == "" || len(p.Text) > maxText || !utf8.ValidString(p.Text) || p.Text != text[p.From:p.Next] {
				t.Fatalf("seed %d: the passage at %+v is from %d to %d, with the error %v", seed, at, p.From, p.Next, err)
			}
			return p
		}
		var forward, backward string
		for from := int64(0); from < int64(len(text)); {
			p := read(position{offset: from})
			forward, from = forward+p.Text, p.Next
		}
		for before := int64(math.MaxInt64); before > 0; {
			p := read(position{offset: before, ends: true})
			backward, before = p.Text+backward, p.From
		}
		if forward != text || backward != text {
			t.Errorf("seed %d: of %d bytes, reading forward gave %d, and backward %d", seed, len(text), len(forward), len(backward))
		}
	}
}
