package agent

import "time"

// Poll calls do repeatedly in a goroutine, and waits for interval before each call. Call stop exactly once.
// It returns when no call is running and none will follow.
func Poll(interval time.Duration, do func()) (stop func()) {
	quit := make(chan struct{})
	go func() {
		for {
			select {
			case <-quit:
				return
			case <-time.After(interval):
				do()
			}
		}
	}()
	return func() { quit <- struct{}{} }
}
