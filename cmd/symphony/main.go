// Symphony turns one goal into one verified branch, with several coding agents
// working at once.
package main

import (
	"os"

	"github.com/symphony/symphony/internal/cli"
)

func main() { os.Exit(cli.Main()) }
