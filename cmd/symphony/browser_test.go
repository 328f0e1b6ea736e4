package main

import (
	"fmt"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/agent/agenttest"
	"github.com/symphony/symphony/internal/cli/demo"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// browserCommand returns the command line that runs one file of testdata/browser. Its
// npm packages are those whose programs are on the PATH, as .ci/run leaves it.
func browserCommand(t testing.TB, script string) []string {
	tooltest.Need(t, "node", "chromium")
	var modules []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if _, err := os.Stat(filepath.Join(dir, "..", "puppeteer-core")); err == nil {
			modules = append(modules, filepath.Dir(dir))
		}
	}
	chromium, err := exec.LookPath("chromium")
	if err != nil || modules == nil {
		tooltest.Unavailable(t, "chromium or puppeteer-core is not installed: see .ci/install-tools")
	}
	path, err := filepath.Abs(filepath.Join("..", "..", "testdata", "browser", script))
	if err != nil {
		t.Fatal(err)
	}
	return []string{"NODE_PATH=" + modules[0], "CHROMIUM=" + chromium, "node", path}
}

// TestDashboardScenarios runs the browser tests that make small repositories of their own.
func TestDashboardScenarios(t *testing.T) {
	slow(t)
	for _, name := range []string{"answers", "reading", "review"} {
		t.Run(name, func(t *testing.T) {
			command := browserCommand(t, name+".mjs")
			if u := newUser(t); u != nil {
				t.Log(u.exits(0, command...))
			}
		})
	}
}

// TestDashboard drives real Chromium against the binary, in the demo's repository.
func TestDashboard(t *testing.T) {
	slow(t)
	command := browserCommand(t, "dashboard.mjs")
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	u := newUser(t)
	if u == nil {
		return
	}
	u.env = demo.Environ(append(u.env, "GOCACHE="+strings.TrimSpace(string(goCache))))
	_, err = demo.Create(t.Context(), u.repo, u.env)
	u.check(err)
	t.Log(u.exits(0, command...))
}

func TestDashboardShowsARealAgentProgram(t *testing.T) {
	command := browserCommand(t, "agent.mjs")
	u := newUser(t, "claude")
	if u == nil {
		return
	}
	u.commit(map[string]string{"shed.txt": "bare wood\n", "symphony.yaml": "agents: {default: {use: claude}}\nreview: false\n"})
	u.model.On("Now do task paint",
		agenttest.Shell("cat shed.txt").Saying("I will look at the shed first."),
		agenttest.Call("ask", arguments{"question": "Which colour?"}))
	u.model.On("Ultramarine", agenttest.Shell("echo ultramarine > shed.txt"), agenttest.Say("The shed is painted."))
	s := startServing(t, u.repo, u.env, "serve", "--listen", "127.0.0.1:0")
	s.do(s.request("POST /api/runs", `{"id": "r", "plan": "tasks: [{id: paint, goal: Paint the shed}]"}`))
	u.exits(0, append(command, s.url, s.token, strconv.Itoa(2*agenttest.TokensPerReply))...)
}

func TestDashboardSignsInBehindATLSProxy(t *testing.T) {
	slow(t)
	command := browserCommand(t, "proxy.mjs")
	u := newUser(t)
	if u == nil {
		return
	}
	u.commit(map[string]string{"symphony.yaml": "agents: {default: {command: sleep 600}}\n"})
	proxy := httptest.NewUnstartedServer(nil)
	defer proxy.Close()
	public := fmt.Sprint("https://symphony.test:", proxy.Listener.Addr().(*net.TCPAddr).Port) // The browser takes this name for 127.0.0.1.
	const address = "127.0.0.1:7420"                                                          // The test has a network of its own.
	s := startServing(t, u.repo, u.env, "serve", "--listen", address, "--public-url", public)
	// Like nginx by default, the proxy replaces the Host header with the server's address.
	proxy.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: address}) }}
	proxy.StartTLS()
	u.exits(0, append(command, public, s.token)...)
}
