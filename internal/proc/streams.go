package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"syscall"
	"time"
)

// pipeCapacity is the most that an unprivileged process can leave in a pipe.
const pipeCapacity = 1 << 20

// streams connects a process to a command's reader and writers. Unlike os/exec, it does not wait for the
// reader to end, or for other processes that inherited a pipe.
type streams struct {
	// theirs are the process's ends, which are closed here once it has started.
	theirs []*os.File
	// finishers end the copying, once the process has ended.
	finishers []func() error
}

// spawn starts a process with c's arguments, place and streams. Its descriptors
// from 3 on are extra. The caller must call finish once the process has ended.
func spawn(program string, c Command, sys *syscall.SysProcAttr, extra ...*os.File) (p *os.Process, finish func() error, err error) {
	var s streams
	files, err := s.open(c)
	if err == nil {
		attr := &os.ProcAttr{Dir: c.Dir, Env: lastOfEach(c.Env), Files: append(files, extra...), Sys: sys}
		p, err = os.StartProcess(program, c.Args, attr)
	}
	for _, f := range s.theirs {
		f.Close()
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.finish())
	}
	return p, s.finish, nil
}

func (s *streams) open(c Command) ([]*os.File, error) {
	stdin, inErr := s.input(c.Stdin)
	stdout, outErr := s.output(c.Stdout)
	stderr, errErr := stdout, error(nil)
	if c.Stdout == nil || !reflect.ValueOf(c.Stdout).Comparable() || c.Stdout != c.Stderr {
		stderr, errErr = s.output(c.Stderr)
	}
	return []*os.File{stdin, stdout, stderr}, errors.Join(inErr, outErr, errErr)
}

func (s *streams) finish() (err error) {
	for _, finish := range s.finishers {
		err = errors.Join(err, finish())
	}
	return err
}

func (s *streams) null() (*os.File, error) {
	f, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	s.theirs = append(s.theirs, f)
	return f, err
}

func (s *streams) input(from io.Reader) (*os.File, error) {
	switch from := from.(type) {
	case nil:
		return s.null()
	case *os.File:
		return from, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	failed := make(chan error, 1)
	go func() {
		defer w.Close()
		// A process is free not to read its input.
		if _, err := io.Copy(w, from); err != nil && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, os.ErrClosed) {
			failed <- fmt.Errorf("read its input: %w", err)
		}
	}()
	s.theirs = append(s.theirs, r)
	s.finishers = append(s.finishers, func() error {
		w.Close()
		select {
		case err := <-failed:
			return err
		default:
			return nil
		}
	})
	return r, nil
}

func (s *streams) output(to io.Writer) (*os.File, error) {
	switch to := to.(type) {
	case nil:
		return s.null()
	case *os.File:
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	copied := make(chan error, 1)
	go func() {
		defer r.Close()
		_, err := io.Copy(to, r)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_, err = io.Copy(to, io.LimitReader(buffered{r}, pipeCapacity))
		}
		copied <- err
	}()
	s.theirs = append(s.theirs, w)
	s.finishers = append(s.finishers, func() error {
		_ = r.SetReadDeadline(time.Now()) // fails only if the copy is over
		if err := <-copied; err != nil {
			return fmt.Errorf("save its output: %w", err)
		}
		return nil
	})
	return w, nil
}

// buffered reads what a non-blocking pipe holds now, and does not wait for more.
type buffered struct{ pipe *os.File }

func (b buffered) Read(p []byte) (n int, err error) {
	conn, err := b.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	err = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	if err == nil && n <= 0 {
		return 0, io.EOF
	}
	return n, err
}
