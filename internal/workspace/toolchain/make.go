package toolchain

// Makefiles are the names of makefiles, in the order in which make looks for them.
var Makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

func (s *finder) addMakeGates(in folder) {
	m := newMakefile(in)
	m.read(in.first(Makefiles...))
	for _, target := range []string{"check", "test"} {
		if m.rules[target] == nil {
			continue
		}
		// Beside a target named test, check usually runs linters.
		at := testing
		if target == "check" && m.rules["test"] != nil {
			at = linting
		}
		s.addScriptGate(in, at, "make-"+target, "make "+target)
	}
}
