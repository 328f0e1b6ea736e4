package history

import (
	"os"
	"testing"

	"github.com/symphony/symphony/internal/git/gittest"
)

func TestOnlyASignatureSendsATaskBackWhereAnyEditToItsFileWould(t *testing.T) {
	repo := gittest.New(t)
	for _, script := range []string{
		`echo 'module m' >go.mod; for f in Body Shape Still; do printf 'package m\nfunc %s(n int) { _ = 1 }\n' $f >$f.go; done`,
		`printf 'package m\nfunc Body(n int) { _ = 2 }\n' >Body.go; printf 'package m\nfunc Shape(n int64) { _ = 1 }\n' >Shape.go`,
		`printf 'package m\nfunc a() { Body(0) }\n' >a.go`,
		`printf 'package m\nfunc b() { Shape(0) }\n' >b.go`,
		`printf 'package m\nfunc c() { Still(0) }\n' >c.go`,
	} {
		repo.Commit(script)
	}
	h := read(t, repo.Dir, 4)
	// In place of its pause, each caller's agent waits for the first task to land.
	const wait = `#!/bin/sh
		case $SYMPHONY_TASK in [234]-*) until git -C "$LAB/repo" grep -q int64 symphony/replay; do /bin/sleep 0.1; done; esac`
	if err := os.Remove(h.lab.Path("bin/sleep")); err != nil {
		t.Fatal(err)
	}
	if err := h.lab.Write("bin/sleep", wait); err != nil {
		t.Fatal(err)
	}
	r, err := h.Replay(t.Context(), 4, instant)
	if got := r.StaleReads; err != nil || got.Readers != 3 || got.BySymbol != 1 || got.ByFile != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}
