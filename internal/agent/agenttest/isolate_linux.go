package agenttest

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// isolatedVariable marks the process that Isolated has started. Its value is entering until the namespace is
// set up, and then inside.
const (
	isolatedVariable = "AGENTTEST_ISOLATED"
	entering, inside = "entering", "inside"
	// notEntered is the exit status of a process that could not set the namespace up.
	notEntered = 77
)

// Without root, the process enters the namespace with the capability to bring loopback up. It then executes
// itself again without capabilities, because Codex's sandbox refuses to run with any.
func init() {
	if os.Getenv(isolatedVariable) != entering {
		return
	}
	self, err := os.Executable()
	err = cmp.Or(err, raiseLoopback(), unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), os.Setenv(isolatedVariable, inside))
	if err == nil {
		err = syscall.Exec(self, os.Args, os.Environ())
	}
	fmt.Println("set up a network namespace:", err)
	os.Exit(notEntered)
}

// Isolated runs the calling test again in a network namespace that has only loopback, and with no keys in
// its environment. It returns true in that run. In the original process it passes that run's result on to t,
// and returns false:
//
//	if !agenttest.Isolated(t) {
//		return
//	}
//
// Where namespaces cannot be made, it skips the test, or fails it under CI.
func Isolated(t *testing.T) bool {
	t.Helper()
	if inNamespace() {
		return true
	}
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run="+selection(t.Name()), fmt.Sprint("-test.short=", testing.Short()))
	if deadline, ok := t.Deadline(); ok {
		// The inner run gives up first, so that its stacks are shown.
		cmd.Args = append(cmd.Args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	for _, setting := range proc.Allowed(os.Environ(), "CI", "GOCOVERDIR", "SYMPHONY_TEST_LEAKS", agentsVariable) {
		if name, _, _ := strings.Cut(setting, "="); !strings.HasSuffix(strings.ToLower(name), "_proxy") {
			cmd.Env = append(cmd.Env, setting)
		}
	}
	cmd.Env = append(cmd.Env, isolatedVariable+"="+entering)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Pdeathsig: unix.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}

	output, err := cmd.CombinedOutput()
	reported := func(word string) bool { return strings.Contains(string(output), "--- "+word+": "+t.Name()+" (") }
	switch {
	case cmd.Process == nil:
		tooltest.Unavailable(t, "make a network namespace: "+err.Error())
	case cmd.ProcessState.ExitCode() == notEntered:
		tooltest.Unavailable(t, string(output))
	case err == nil && reported("SKIP"):
		t.Skipf("in the namespace:\n%s", output)
	case err == nil && reported("PASS"):
		t.Logf("in the namespace:\n%s", output)
	default:
		t.Errorf("in the namespace (%v):\n%s", err, output)
	}
	return false
}

// selection returns the -test.run pattern for the named test, and for those of its subtests that the user
// asked for.
func selection(name string) string {
	levels := strings.Split(name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	if asked := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(asked) > len(levels) {
		levels = append(levels, asked[len(levels):]...)
	}
	return strings.Join(levels, "/")
}

func inNamespace() bool { return os.Getenv(isolatedVariable) == inside }

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
