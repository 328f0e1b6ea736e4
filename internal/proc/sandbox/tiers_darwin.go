package sandbox

func nativeTiers() []tier { return nil }

// macOS has no table of listeners that could be read cheaply, so a variable does not open a port there.
func machineListeners() listeners { return nil }

func processesIn(string) []int { return nil }

func holds([]int, []uint64) bool { return false }

func (*policy) foreignSockets() []string { return nil }
