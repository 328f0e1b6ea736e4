package testlist

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Limits on a Recorder's memory.
const (
	// A line of more bytes than maxLine is read in pieces.
	maxLine = 64 << 10
	// When more bytes of output than maxHeld wait for their tests' results, they are passed on.
	maxHeld = 8 << 20
	// maxStreams is the number of line prefixes that are told apart.
	maxStreams = 4096
)

// Recorder takes a gate's combined output and records the tests in it. It passes the output on without the
// lines that [Enable] caused. It is not safe for concurrent use.
type Recorder struct {
	out   *bufio.Writer
	root  string
	tally *tally
	tests []Test
	// partial is the start of a line that has not ended yet.
	partial []byte
	// streams is the output of each task by its line prefix, and order has the same streams as they appeared.
	streams map[string]*stream
	order   []*stream
	// held is the number of bytes that the streams hold back.
	held int
}

// stream is the output of one task. Tools such as turbo interleave the streams of many tasks.
type stream struct {
	golang goParser
	node   nodeParser
	cargo  cargoParser
	pytest pytestParser
}

// line is one line of output.
type line struct {
	// raw is the line as it was written.
	raw string
	// text is the line without colours, its task's prefix and its ending.
	text string
}

// NewRecorder returns a Recorder that passes output on to out. The workspace's directory, root, is removed from names.
func NewRecorder(out io.Writer, root string) *Recorder {
	r := &Recorder{out: bufio.NewWriter(out), root: root, tally: newTally(), streams: map[string]*stream{}}
	r.open("", "")
	return r
}

// Write takes the next part of the output.
func (r *Recorder) Write(p []byte) (int, error) {
	for left := p; len(left) > 0; {
		piece := left[:min(len(left), maxLine-len(r.partial))]
		end := bytes.IndexByte(piece, '\n')
		if end >= 0 {
			piece = piece[:end+1]
		}
		r.partial, left = append(r.partial, piece...), left[len(piece):]
		if end >= 0 || len(r.partial) == maxLine {
			r.readLine()
		}
	}
	return len(p), r.out.Flush()
}

// Close passes on the output that is still held back, such as that of a test that never ended.
func (r *Recorder) Close() error {
	if len(r.partial) > 0 {
		r.readLine()
	}
	for _, s := range r.order {
		s.golang.endPackage("")
	}
	r.tests = r.tally.tests(r.root)
	return r.out.Flush()
}

// Tests returns the tests that ran, sorted. Call it after Close.
func (r *Recorder) Tests() []Test { return r.tests }

func (r *Recorder) readLine() {
	raw := string(r.partial)
	r.partial = r.partial[:0]
	text := strings.TrimRight(raw, "\r\n")
	if strings.Contains(text, "\x1b") {
		text = ansi.Strip(text)
	}
	s, text := r.streamOf(text)
	if before, name, ok := cutMarker(text, testMarker); ok {
		r.tally.add(name)
		s.pytest.listed = strings.Contains(name, ".py"+separator)
		r.keepUnfinished(before)
		return
	}
	if before, directory, ok := cutMarker(text, directoryMarker); ok {
		s.node.directory = directory
		r.keepUnfinished(before)
		return
	}
	r.held -= s.golang.size
	taken := s.golang.read(line{raw, text})
	if r.held += s.golang.size; r.held > maxHeld {
		r.release()
	}
	if taken {
		return
	}
	s.node.read(text)
	s.cargo.read(text)
	if !s.pytest.read(text) {
		_, _ = r.out.WriteString(raw) // Flush returns the error.
	}
}

// keepUnfinished passes on a line that a marked line interrupted, such as pytest's row of dots.
func (r *Recorder) keepUnfinished(text string) {
	if !looksLikePrefix(text) {
		_, _ = r.out.WriteString(text)
	}
}

// release passes on all output that is held back.
func (r *Recorder) release() {
	for _, s := range r.order {
		s.golang.release()
	}
	r.held = 0
}

// open starts the stream of the lines with a prefix. The label names the task's package.
func (r *Recorder) open(prefix, label string) {
	if r.streams[prefix] != nil || len(r.streams) == maxStreams {
		return
	}
	label = strings.Clone(label)
	s := &stream{
		golang: goParser{tally: r.tally, out: r.out},
		node:   nodeParser{tally: r.tally, directory: label},
		cargo:  cargoParser{tally: r.tally},
		pytest: pytestParser{tally: r.tally, label: label},
	}
	r.streams[strings.Clone(prefix)], r.order = s, append(r.order, s)
}
