package server

import "time"

// The limits that docs/api.md states.
const (
	// maxBody has room for the largest goal, even if JSON escapes make it three times as long.
	maxBody   = 4 << 20
	maxHeader = 64 << 10
	// maxText is how much of a transcript, a brief or a diff one answer holds.
	maxText    = 256 << 10
	maxStreams = 256
	// ioTimeout is how long a request may take to arrive, and a reader to accept what it is sent.
	ioTimeout = 30 * time.Second
)
