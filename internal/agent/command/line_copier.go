package command

import (
	"bytes"
	"io"
)

// maxLine is the length in bytes at which a line without a newline is split.
const maxLine = 1 << 20

// lineCopier writes only whole lines, so that two streams can share a transcript.
type lineCopier struct {
	from io.Reader
	to   io.Writer
	line []byte
}

func (s *lineCopier) Write(p []byte) (n int, err error) {
	whole := bytes.LastIndexByte(p, '\n') + 1
	if whole > 0 {
		_, err = s.to.Write(append(s.line, p[:whole]...))
		s.line = s.line[:0]
	}
	if s.line = append(s.line, p[whole:]...); err == nil && len(s.line) > maxLine {
		err = s.endLine()
	}
	return len(p), err
}

func (s *lineCopier) endLine() (err error) {
	if len(s.line) > 0 {
		_, err = s.Write([]byte{'\n'})
	}
	return err
}
