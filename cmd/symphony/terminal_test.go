package main

// mux ARGS... is tmux on the script's own server, which `start mux mux -D` starts. A
// socket's path must be short, so this one is relative to the repository.
const mux = `#!/bin/sh
exec tmux -u -S .git/tmux.sock -f /dev/null "$@"
`

// shows PATTERN... prints that server's active pane, which must match each pattern. If
// the script fails, the latest screen is in its log.
const shows = `#!/bin/sh
mux capture-pane -p | tee "$WORK/mux.out"
for pattern; do LC_ALL=C.UTF-8 grep -Eq "$pattern" "$WORK/mux.out" || exit; done
`
