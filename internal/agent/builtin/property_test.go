package builtin

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/model"
)

func (d *loopDetector) add(step int) loopState {
	return d.addStep([]model.Call{{Tool: "look"}}, []model.Result{{Text: fmt.Sprint(step)}})
}

func TestEveryShortCycleIsStoppedAfterAWarning(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.SliceOfN(rapid.IntRange(0, 3), 0, 20).Draw(t, "before")
		cycle := rapid.SliceOfN(rapid.IntRange(0, 3), 1, longestCycle).Draw(t, "cycle")
		var d loopDetector
		warned := false
		for _, step := range append(before, slices.Repeat(cycle, warnAfterRounds+1)...) {
			v := d.add(step)
			if v == stuck && warned {
				return
			} else if v == stuck {
				t.Fatal("stopped without a warning")
			}
			warned = warned || v == looping
		}
		t.Fatal("never stopped")
	})
}

func TestAShortRepeatDoesNotHideALongerCycle(t *testing.T) {
	t.Parallel()
	var d loopDetector
	var last loopState
	for _, step := range slices.Repeat([]int{0, 1, 1, 1}, warnAfterRounds+1) {
		last = d.add(step)
	}
	if last != stuck {
		t.Errorf("got the state %d", last)
	}
}

func TestWorkThatMovesOnIsNoLoop(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var d loopDetector
		for novelty, repeats := range rapid.SliceOf(rapid.IntRange(0, warnAfterRounds-1)).Draw(t, "repeats") {
			for _, step := range append(make([]int, repeats), novelty+1) {
				if d.add(step) != progressing {
					t.Fatalf("step %d is taken for a loop", len(d))
				}
			}
		}
	})
}

func TestClipKeepsBothEndsWithinItsLimit(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.String()).Draw(t, "pieces")
		limit := rapid.IntRange(64, 200).Draw(t, "limit")
		text, streamed := strings.Join(pieces, ""), clipper{limit: limit}
		for _, piece := range pieces {
			_, _ = streamed.Write([]byte(piece))
		}
		got := clip(text, limit)
		head, rest, _ := strings.Cut(got, "\n[… ")
		_, tail, _ := strings.Cut(rest, " left out …]\n")
		if got != streamed.String() || len(got) > limit || !utf8.ValidString(got) || (got == text) != (len(text) <= limit) ||
			head == "" && text != "" || !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) {
			t.Fatalf("got %q", got)
		}
	})
}
