package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
)

// Process is a command running under a supervisor.
type Process struct {
	stop  func()
	ended chan struct{}
	exit  Exit
	err   error
}

// Run runs a command under a supervisor, and returns when its whole tree has
// ended. Ending ctx stops it. An error means that the command could not be
// started, or that one of its streams failed on this side.
func Run(ctx context.Context, c Command) (Exit, error) {
	p, err := Start(ctx, c)
	if err != nil {
		return Exit{Code: -1}, err
	}
	return p.Wait()
}

// Start is [Run] without the wait.
func Start(ctx context.Context, c Command) (*Process, error) {
	p := &Process{ended: make(chan struct{})}
	if c.Outcome != "" {
		if err := os.Remove(c.Outcome); err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("clear an earlier outcome: %w", err)
		}
	}
	if ctx.Err() != nil {
		p.exit, p.stop = stopped, func() {}
		close(p.ended)
		return p, nil //nolint:nilerr // being stopped is an exit
	}
	e := Enclosure{Command: c}
	if c.Sandbox != nil {
		var err error
		if e, err = c.Sandbox.Enclose(c); err != nil {
			return nil, c.wrap(err)
		}
	}
	s, pid, err := e.start()
	if err != nil {
		e.close()
		return nil, err
	}
	p.stop = sync.OnceFunc(s.stop)
	go func() {
		defer close(p.ended)
		defer e.close()
		defer context.AfterFunc(ctx, p.stop)()
		exit, err := s.wait(pid)
		p.exit, p.err = exit, c.wrap(err)
	}()
	return p, nil
}

func (e Enclosure) close() {
	if e.Close != nil {
		e.Close()
	}
}

// start returns once the command runs, with its supervisor and its process id.
func (e Enclosure) start() (_ *supervisor, pid int, err error) {
	c := e.Command
	program, err := c.program()
	if err != nil {
		return nil, 0, err
	}
	req := request{Program: program, Args: c.Args, Dir: c.Dir, Env: c.Env, Timeout: c.Timeout, Outcome: c.Outcome, Confinement: e.Confinement}
	var inside *os.File
	if e.Confinement != nil {
		var theirs *os.File
		if inside, theirs, err = socketPair(); err != nil {
			return nil, 0, c.wrap(err)
		}
		defer inside.Close()
		defer theirs.Close()
		c.Hold = append([]*os.File{theirs}, c.Hold...)
	}
	s, err := startSupervisor(c)
	if err != nil {
		return nil, 0, c.wrap(fmt.Errorf("start its supervisor: %w", err))
	}
	req.Held = len(c.Hold)
	_ = gob.NewEncoder(s.requests).Encode(req) // If this fails, the supervisor has died, and reading its report fails too.
	var started report
	if err := s.reports.Decode(&started); err != nil || started.Err != "" {
		exit, _ := s.release()
		if err != nil {
			started.Err = "its supervisor ended early: " + exit.String()
		}
		return nil, 0, c.wrap(errors.New(started.Err))
	}
	if e.Started != nil {
		e.Started(receiveInside(inside, len(e.Confinement.Listen), s.process.Pid))
	}
	return s, started.Pid, nil
}

// Wait returns once the whole tree has ended and its output has been written.
// It may be called many times.
func (p *Process) Wait() (Exit, error) {
	<-p.ended
	return p.exit, p.err
}

// Done is closed when Wait would return at once.
func (p *Process) Done() <-chan struct{} { return p.ended }

// Stop ends the tree, without waiting for that. It is harmless when repeated or late.
func (p *Process) Stop() { p.stop() }

// supervisor is Symphony's side of a supervising process.
type supervisor struct {
	process    *os.Process
	finish     func() error
	requests   *os.File
	reportPipe *os.File
	reports    *gob.Decoder
}

func startSupervisor(c Command) (*supervisor, error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		requests.Close()
		return nil, err
	}
	defer theirReports.Close()

	// The supervisor's command line does not mention the command, so that an agent's `pkill -f` does not
	// match it.
	process, finish, err := spawn(program, Command{
		Place: Place{Env: append(Named(os.Environ(), "GOCOVERDIR"), "GOMAXPROCS=1", "GORACE=atexit_sleep_ms=0")},
		Args:  []string{os.Args[0], superviseFlag},
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
	}, &syscall.SysProcAttr{Setsid: true}, append([]*os.File{theirRequests, theirReports}, c.Hold...)...)
	if err != nil {
		requests.Close()
		reports.Close()
		return nil, err
	}
	return &supervisor{process, finish, requests, reports, gob.NewDecoder(reports)}, nil
}

// stop asks the supervisor to stop the command. It sends a byte, because closing the pipe would mean that
// Symphony has died.
func (s *supervisor) stop() { _, _ = s.requests.Write([]byte{0}) }

// wait waits for the command with this process id, and returns how it ended.
func (s *supervisor) wait(pid int) (Exit, error) {
	var last report
	if s.reports.Decode(&last) != nil {
		// The supervisor itself was killed. End what can still be found.
		signalGroup(pid, syscall.SIGKILL)
		return s.release()
	}
	_, err := s.release()
	if last.Err != "" {
		err = errors.New(last.Err)
	}
	return last.Exit, err
}

// release waits for the supervisor, and returns how it ended.
func (s *supervisor) release() (Exit, error) {
	defer s.requests.Close()
	defer s.reportPipe.Close()
	state, err := s.process.Wait()
	if err != nil {
		return Exit{Code: -1}, errors.Join(err, s.finish())
	}
	return exitOf(state.Sys().(syscall.WaitStatus)), s.finish()
}
