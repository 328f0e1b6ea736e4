package deliverytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/symphony/symphony/internal/proc/tooltest"
)

// Record holds every request, response and webhook of some fake services.
type Record struct {
	modules string
	// Examples holds GitHub's examples of each event's payload.
	Examples map[string][]json.RawMessage

	mu        sync.Mutex
	exchanges map[exchange]bool
}

type exchange struct {
	Service, Method, URL, Request, Reply string
	Status                               int
	// A webhook has a signature, and the Unix milliseconds at which it was sent.
	Signature string
	Sent      int64
}

// NewRecord returns an empty record. It needs the vendors' npm packages, which .ci/install-tools installs.
func NewRecord(t testing.TB) *Record {
	tooltest.Need(t, "node")
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	r := &Record{modules: filepath.Join(cache, "symphony-ci", "vendors", "node_modules"), Examples: map[string][]json.RawMessage{}, exchanges: map[exchange]bool{}}
	data, err := os.ReadFile(filepath.Join(r.modules, "@octokit", "webhooks-examples", "api.github.com", "index.json"))
	if err != nil {
		tooltest.Unavailable(t, "the vendors' packages are missing: run .ci/install-tools ~/.cache/symphony-ci")
	}
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	if err := json.Unmarshal(data, &events); err != nil {
		t.Fatal(err)
	}
	for _, event := range events {
		r.Examples[event.Name] = event.Examples
	}
	return r
}

func (r *Record) add(e exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exchanges[e] = true
}

// Validate fails the test for each exchange that the vendors' API definitions do not allow. To show that it
// can fail, conform.mjs first tests itself on known faults.
func (r *Record) Validate(t testing.TB) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var input bytes.Buffer
	for e := range r.exchanges {
		_ = json.NewEncoder(&input).Encode(e)
	}
	_, self, _, _ := runtime.Caller(0)
	cmd := exec.Command("node", filepath.Join(filepath.Dir(self), "conform.mjs"), r.modules)
	cmd.Stdin = &input
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Errorf("the record does not conform to the vendors' definitions: %v", err)
	}
}
