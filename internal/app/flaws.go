package app

import "errors"

// noteFlaws tells of each found gate that is adapted or left out. It refuses a run
// whose commits no test would verify because of that.
func (l *Launch) noteFlaws() error {
	var refusals []error
	for _, flaw := range l.Opened.Rules.Toolchain.Problems {
		if flaw.OnlyTests && !l.Opened.PlanOnly {
			refusals = append(refusals, errors.New(flaw.String()))
		}
		l.notices = append(l.notices, flaw.String())
	}
	return errors.Join(refusals...)
}
