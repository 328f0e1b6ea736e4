package testlist_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/symphony/symphony/internal/engine/gate/testlist"
)

func TestEnableKeepsTheUsersSettings(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "our helpers")
	got, err := testlist.Enable(dir, []string{"PATH=/no/go/here", "NODE_OPTIONS=--no-warnings", "PYTEST_ADDOPTS=-x", "PYTHONPATH=src"})
	want := []string{`NODE_OPTIONS=--require "` + dir + `/testlist.cjs" --no-warnings`, "PYTEST_ADDOPTS=-rap -x", "PYTHONPATH=" + dir + "/python:src"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("Enable returned %q and %v, want %q", got, err, want)
	}
}

func TestEnableWritesOnlyWhatDiffers(t *testing.T) {
	dir := t.TempDir()
	ask := func() os.FileInfo {
		t.Helper()
		if _, err := testlist.Enable(dir, nil); err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(filepath.Join(dir, "testlist.cjs"))
		if err != nil {
			t.Fatal(err)
		}
		return info
	}
	first := ask()
	if !os.SameFile(first, ask()) {
		t.Error("a helper that was up to date was written again")
	}
	if err := os.WriteFile(filepath.Join(dir, "testlist.cjs"), []byte("an older release"), 0o644); err != nil {
		t.Fatal(err)
	}
	if ask().Size() != first.Size() {
		t.Error("an outdated helper was kept")
	}
}
