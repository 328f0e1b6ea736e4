package workspace

import "syscall"

// changeTime returns when a file last changed. Unlike the modification time, no program can set it back.
func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }

func accessTime(s *syscall.Stat_t) int64 { return s.Atimespec.Nano() }
