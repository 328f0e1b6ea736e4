package main

import (
	"errors"
	"time"

	"github.com/prometheus/procfs"
)

// sample is what a contender's own processes were using at one moment.
type sample struct {
	at time.Time
	// memory is their proportional set sizes together, in bytes.
	memory uint64
	// cpu is the seconds that each had used so far.
	cpu map[int]float64
}

type samples []sample

// watch samples a process until it is told to stop.
func watch(pid int) (stop func() samples) {
	done, result := make(chan struct{}), make(chan samples)
	go func() {
		var taken samples
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-tick:
				taken = append(taken, take(pid))
			case <-done:
				result <- taken
				return
			}
		}
	}()
	return func() samples {
		close(done)
		return <-result
	}
}

// forkedNotStarted is Linux's PF_FORKNOEXEC. Such a child still has its parent's
// memory, which would be counted twice.
const forkedNotStarted = 0x40

// take counts a process and those beneath it that run the same program, as
// Symphony's supervisors do. Agents, gates and git are left out. Processes come
// and go meanwhile, so one that cannot be read is passed over.
func take(root int) sample {
	s := sample{at: time.Now(), cpu: map[int]float64{}}
	all, _ := procfs.AllProcs()
	procs, stats, children := map[int]procfs.Proc{}, map[int]procfs.ProcStat{}, map[int][]int{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			procs[p.PID], stats[p.PID], children[stat.PPID] = p, stat, append(children[stat.PPID], p.PID)
		}
	}
	if _, alive := procs[root]; !alive {
		return s
	}
	program, _ := procs[root].Executable()
	for queue := []int{root}; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		p, stat := procs[queue[0]], stats[queue[0]]
		if own, _ := p.Executable(); own != program || stat.Flags&forkedNotStarted != 0 {
			continue
		}
		if memory, err := p.ProcSMapsRollup(); err == nil {
			s.memory += memory.Pss
			s.cpu[p.PID] = stat.CPUTime()
		}
	}
	return s
}

func (ss samples) peakMemory() (peak uint64) {
	for _, s := range ss {
		peak = max(peak, s.memory)
	}
	return peak
}

// calmLoad is the percentage of one core that was used while agents worked.
func (t trial) calmLoad() (float64, error) {
	var used float64
	var calm time.Duration
	for i := 1; i < len(t.samples); i++ {
		from, to := t.samples[i-1], t.samples[i]
		if !t.turns.calm(from.at, to.at) {
			continue
		}
		calm += to.at.Sub(from.at)
		for pid, seconds := range to.cpu {
			used += seconds - from.cpu[pid]
		}
	}
	if calm == 0 {
		return 0, errors.New("the agents never worked undisturbed for long enough to measure")
	}
	return 100 * used / calm.Seconds(), nil
}
