package sandboxtest

// Enter does nothing, since only Linux can play another machine.
func Enter() {}
