package toolchain

// Makefiles are the names of makefiles, in the order in which make looks for them.
var Makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

func (f *finder) addMakeGates(in folder) {
	m := newMakefile(in)
	m.read(in.first(Makefiles...))
	for _, target := range []string{"check", "test"} {
		if m.rules[target] == nil {
			continue
		}
		// If there is also a target named test, the target named check usually runs linters.
		kind := testing
		if target == "check" && m.rules["test"] != nil {
			kind = linting
		}
		f.addScriptGate(in, kind, "make-"+target, "make "+target)
	}
}
