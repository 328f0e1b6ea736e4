package app

import (
	"fmt"
	"os"

	"github.com/symphony/symphony/internal/config"
)

// fileWatch notices that a file has changed. The zero value is ready, and takes the first version for a change.
type fileWatch struct{ seen, reported string }

// settled reports whether the file has a new version that the last call saw too. An editor may empty
// a file before it writes, so a version that was seen only once does not count.
func (w *fileWatch) settled(path string) bool {
	version := "missing"
	if info, err := os.Stat(path); err == nil {
		version = fmt.Sprint(info.ModTime().UnixNano(), info.Size(), info.Mode())
	}
	settled := version == w.seen && version != w.reported
	if w.seen = version; settled {
		w.reported = version
	}
	return settled
}

// reloadSettings gives the allocator, the notifications and the masker the settings as they are now. If they do not
// load, the last settings that did stay in use.
func (s *service) reloadSettings() {
	const problem = "settings"
	settings, err := s.ReadSettings(s.Repo)
	if err != nil {
		s.warn(fmt.Errorf("the settings no longer load, so no run can start or resume: %w", err))
		s.ReportProblem(problem, "The settings no longer load, so no run can start or resume", err)
		return
	}
	s.ForgetProblem(problem)
	s.engine.LearnCopiedSecrets(s.ctx, settings.Copy) // The server also shows the work of runs that other processes have started.
	if before, now := describeLimits(s.latestSettings.Swap(&settings)), describeLimits(&settings); now != before {
		s.warn(fmt.Errorf("the limits have changed to %s, from %s", now, before))
	}
	s.wakeAllocator()
}

// describeLimits gives the limits that a server's runs share, with the names that they have in the settings.
func describeLimits(settings *config.Settings) string {
	text, daily := fmt.Sprint("parallel ", settings.Parallel), settings.DailyBudget
	if daily.Tokens > 0 {
		text += fmt.Sprint(" and dailyBudget.tokens ", daily.Tokens)
	}
	if daily.USD > 0 {
		text += fmt.Sprint(" and dailyBudget.usd ", daily.USD)
	}
	if daily.Tokens == 0 && daily.USD == 0 {
		text += " and no dailyBudget"
	}
	return text
}
