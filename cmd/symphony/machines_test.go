package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/symphony/symphony/internal/proc/tooltest"
	"github.com/symphony/symphony/internal/store/database/dbtest"
)

// A first attempt waits to be told to go on, and only then writes its last file.
const patientAgent = keepsLedger + `
echo "hello from $MACHINE"
if [ $SYMPHONY_ATTEMPT = 1 ] && [ $SYMPHONY_TASK != last ]; then
	until [ -e "$HOME/go-on" ]; do sleep 0.1; done
	echo BUG, from a machine that was given up > late.txt
	touch "$HOME/went-on"
	exit
fi
echo done > $SYMPHONY_TASK.txt
finish
`

// boot is a machine's first process. Its disk takes the place of the folder that holds all disks.
const boot = `until ip link show eth0 >/dev/null 2>&1; do sleep 0.05; done
ip link set lo up && ip addr add 10.9.$MACHINE.2/24 dev eth0 && ip link set eth0 up && ip route add default via 10.9.$MACHINE.1 &&
mount --bind "$HOME/$MACHINE" "$HOME" && cd "$HOME" && git clone -q git://10.9.0.1/ clone && cd clone &&
exec symphony worker --parallel 1`

// background starts a program that ends with the test, and whose output is shown if that fails.
func (u *user) background(dir string, env []string, args ...string) *exec.Cmd {
	u.Helper()
	said, err := os.CreateTemp(u.TempDir(), "")
	u.check(err)
	defer said.Close()
	cmd := exec.CommandContext(u.Context(), "env", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, slices.Concat(u.env, env), said, said
	u.check(cmd.Start())
	u.Cleanup(func() {
		if _ = cmd.Wait(); u.Failed() {
			u.Logf("%.60s %s:\n%s", args, env, readText(said.Name()))
		}
	})
	return cmd
}

// Three workers have a network and a disk each. PostgreSQL crashes under them. Then one
// is killed, one is cut off and one is frozen, and the last two come back with a result.
func TestMachinesFailAndNothingIsLost(t *testing.T) {
	slow(t)
	tooltest.Need(t, "root", "ip", "mounts")
	u := newUser(t)
	if u == nil {
		return
	}
	disks := t.TempDir()
	u.repo = filepath.Join(disks, "owner")
	u.commit(map[string]string{
		"agent.sh":  patientAgent,
		"plan.yaml": "tasks: [{id: a, goal: A}, {id: b, goal: B}, {id: c, goal: C}, {id: last, goal: L, writes: [last.txt, notes/last-*], dependsOn: [a, b, c]}]",
		"symphony.yaml": "agents: {default: {command: sh agent.sh}}\nenv: [MACHINE, LEDGER]\nreview: false\ngates: [" + asJSON(noRed) + "]\n" +
			"workers: {only: true}\narbiter: {every: 200ms}\nsandbox: {write: ~/}\n",
	})
	remote := filepath.Join(disks, "remote.git")
	u.exits(0, "sh", "-c", `ip addr add 10.9.0.1 dev lo && git clone -q --bare . "$0" && git remote add origin "$0"`, remote)
	u.background(disks, nil, strings.TrimSpace(u.exits(0, "git", "--exec-path"))+"/git-daemon", "--export-all", "--enable=receive-pack", "--listen=10.9.0.1", "--base-path="+remote)
	server := dbtest.Start(t, "listen_addresses=10.9.0.1")
	u.env = append(u.env, "SYMPHONY_DATABASE_URL=postgres://symphony@10.9.0.1/postgres")

	workers, ledgers := map[string]*exec.Cmd{}, []string{}
	for _, n := range []string{"1", "2", "3"} {
		u.check(os.MkdirAll(filepath.Join(disks, n, "tmp"), 0o700))
		env := []string{"MACHINE=" + n, "HOME=" + disks, "TMPDIR=" + disks + "/tmp", "LEDGER=" + disks + "/ledger"}
		workers[n], ledgers = u.background("/", env, "unshare", "--net", "--mount", "sh", "-c", boot), append(ledgers, filepath.Join(disks, n, "ledger"))
		u.until("its network", func() bool { return netOf(workers[n].Process.Pid) != netOf(os.Getpid()) })
		u.exits(0, "sh", "-c", `ip link add to$0 type veth peer name eth0 netns $1 && ip addr add 10.9.$0.1/24 dev to$0 && ip link set to$0 up`, n, fmt.Sprint(workers[n].Process.Pid))
	}
	u.until("three workers", func() bool { return strings.Count(u.exits(0, "symphony", "status", "--workers"), " ready ") == 3 })

	owner := u.background(u.repo, nil, "symphony", "run", "--id", "r", "--plan", "plan.yaml")
	u.until("the run", func() bool { return strings.Contains(u.exits(0, "symphony", "status", "--json"), `"r"`) })
	u.until("a snapshot from each", func() bool { return len(u.events("arbiter.glimpsed")) == 3 })
	server.Stop()
	u.check(server.Resume())

	u.check(workers["1"].Process.Kill())
	u.exits(0, "ip", "link", "set", "to2", "down")
	u.check(workers["3"].Process.Signal(syscall.SIGSTOP))
	for _, n := range []string{"2", "3"} {
		u.write(filepath.Join(disks, n, "go-on"), "")
		u.until("a late result", func() bool {
			u.check(signalDescendants(workers[n].Process.Pid, syscall.SIGCONT)) // A frozen worker's agent is frozen too.
			_, err := os.Stat(filepath.Join(disks, n, "went-on"))
			return err == nil
		})
	}
	u.until("the jobs to move", func() bool { return len(u.events("job.lost")) == 3 })
	u.Logf("the jobs moved %v after their last snapshots", u.events("job.lost")[2].Time.Sub(u.events("arbiter.glimpsed")[2].Time))

	u.exits(0, "ip", "link", "set", "to2", "up")
	u.check(workers["3"].Process.Signal(syscall.SIGCONT))
	u.until("a landing", func() bool { return len(u.events("land.ended")) > 0 })
	server.Stop()
	u.check(server.Resume())
	u.check(owner.Wait())

	for _, n := range []string{"2", "3"} {
		u.check(workers[n].Process.Signal(syscall.SIGTERM))
		u.check(workers[n].Wait())
	}
	u.auditPromises("LEDGER="+disks+"/ledger", ledgers...)
	u.expectWorkAhead()
	if lost := u.events("job.lost"); len(lost) != 3 {
		t.Errorf("%d jobs were lost: a restart of the database must cost none", len(lost))
	}
	u.expect("the transcript", u.exits(0, "symphony", "logs", "r", "last"), "hello from [23]")
	for ref := range strings.Lines(u.exits(0, "git", "-C", remote, "for-each-ref", "--format=%(refname)")) {
		u.expect("a ref of the remote", ref, `^refs/(heads/main$|symphony/runs/r/)`)
	}
	var listed []struct{ State string }
	if u.check(json.Unmarshal([]byte(u.exits(0, "symphony", "status", "--workers", "--json")), &listed)); len(listed) != 1 {
		t.Errorf("the workers are %v: only the killed one should be left", listed)
	}
}

func netOf(pid int) string {
	link, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid))
	return link
}
