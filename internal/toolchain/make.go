package toolchain

import "regexp"

// makefiles are in the order in which make looks for them.
var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

func (s *survey) makefile(in folder) {
	text := in.read(in.first(makefiles...))
	for _, target := range []string{"check", "test"} {
		// A rule, perhaps for several targets, and not an assignment by := or ::=.
		rule := regexp.MustCompile(`(?m)^([\w.-]+ +)*` + target + `( +[\w.-]+)* *::?([^:=]|$)`)
		if rule.Match(text) {
			s.gate(in, testing, "make-"+target, "make "+target)
		}
	}
}
