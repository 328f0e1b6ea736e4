package workspace

import "syscall"

// changeTime is when a file last changed, which no program can set back.
func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }

func accessTime(s *syscall.Stat_t) int64 { return s.Atimespec.Nano() }
