package acp

import (
	"time"

	"github.com/symphony/symphony/internal/agent"
)

// SetStartup shortens the time that a program has to open a session.
func SetStartup(a agent.Agent, limit time.Duration) { a.(*program).startup = limit }
