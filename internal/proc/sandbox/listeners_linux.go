package sandbox

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"github.com/symphony/symphony/internal/proc"
)

// machineListeners returns the TCP listeners of Symphony's own network.
func machineListeners() listeners { return listenersOf(os.Getpid()) }

// listenersOf returns the TCP listeners in the network namespace of a process.
func listenersOf(pid int) listeners {
	found := listeners{}
	for _, name := range []string{"tcp", "tcp6"} {
		table, err := os.Open(fmt.Sprint("/proc/", pid, "/net/", name))
		if err != nil { // Some machines have no IPv6.
			continue
		}
		// Listeners come first. The rest may be thousands of connections, which procfs would read too.
		const local, state, inode, listening = 1, 3, 9, "0A"
		lines := bufio.NewScanner(table)
		for lines.Scan(); lines.Scan(); {
			row := fields(lines.Text())
			if len(row) <= inode || row[state] != listening {
				break
			}
			_, hex, _ := strings.Cut(row[local], ":")
			port, _ := strconv.ParseUint(hex, 16, 16)
			socket, _ := strconv.ParseUint(row[inode], 10, 64)
			found[uint16(port)] = append(found[uint16(port)], socket)
		}
		table.Close()
	}
	return found
}

// boundSockets returns the unix sockets of Symphony's own network by their names. An abstract name begins with @.
func boundSockets() map[string][]uint64 {
	table, _ := os.ReadFile("/proc/self/net/unix")
	found := map[string][]uint64{}
	for line := range strings.Lines(string(table)) {
		// procfs would cut a path at its first space.
		var skipped string
		var inode uint64
		if _, err := fmt.Sscan(line, &skipped, &skipped, &skipped, &skipped, &skipped, &skipped, &inode); err == nil {
			if i := strings.IndexAny(line, "/@"); i >= 0 {
				name := strings.TrimSuffix(line[i:], "\n")
				found[name] = append(found[name], inode)
			}
		}
	}
	return found
}

// foreignSockets returns the sockets of other programs that lie among the files that a command may use.
func (p *policy) foreignSockets() (paths []string) {
	own := existing(p.Reach.Write)
	for name := range boundSockets() {
		path, err := filepath.EvalSymlinks(name)
		if err == nil && filepath.IsAbs(path) && p.files.at(path) != denied && !proc.Within(path, slices.Concat(own, p.files.sockets)...) && isSocket(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// holds reports whether each of these sockets is open in at least one of the processes.
func holds(pids []int, sockets []uint64) bool {
	missing := map[string]bool{}
	for _, inode := range sockets {
		missing[fmt.Sprintf("socket:[%d]", inode)] = true
	}
	for i := 0; i < len(pids) && len(missing) > 0; i++ {
		if process, err := procfs.NewProc(pids[i]); err == nil {
			targets, _ := process.FileDescriptorTargets()
			for _, target := range targets {
				delete(missing, target)
			}
		}
	}
	return len(missing) == 0
}

// processesIn returns the other processes that work in a folder.
func processesIn(dir string) (pids []int) {
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if cwd, err := process.Cwd(); err == nil && proc.Within(cwd, dir) && process.PID != os.Getpid() {
			pids = append(pids, process.PID)
		}
	}
	return pids
}
