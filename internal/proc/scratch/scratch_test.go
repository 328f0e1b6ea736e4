package scratch

import (
	"os"
	"testing"
)

func TestSweepRemovesOnlyWhatTheDeadLeft(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	others, err := os.MkdirTemp(tmp, "symphony-demo-")
	if err != nil {
		t.Fatal(err)
	}
	var live, dead Folder
	for _, f := range []*Folder{&live, &dead} {
		if *f, err = New(); err != nil {
			t.Fatal(err)
		}
		defer f.Remove()
	}
	dead.lock.Close()

	Sweep()
	for path, kept := range map[string]bool{live.Path: true, others: true, dead.Path: false} {
		if _, err := os.Stat(path); (err == nil) != kept {
			t.Errorf("%s: kept should be %t: %v", path, kept, err)
		}
	}
}
