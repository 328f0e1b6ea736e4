package proc

import (
	"os"
	"syscall"
)

// StartStandby starts this program again with other arguments, to clean up in case Symphony is killed. Unlike any other
// command, the standby outlives Symphony and its terminal, so it must end by itself. dismiss kills it and waits for it.
func StartStandby(args ...string) (dismiss func(), err error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	c := Command{Place: Place{Dir: "/", Env: Named(os.Environ(), "GOCOVERDIR")}, Args: append([]string{os.Args[0]}, args...)}
	p, finish, err := spawn(program, c, &syscall.SysProcAttr{Setsid: true})
	if err != nil {
		return nil, err
	}
	return func() {
		_ = p.Kill() // It may have ended already.
		_, _ = p.Wait()
		_ = finish() // It has no streams that could fail.
	}, nil
}
