package git

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"strings"
)

// These limit the lines that a [Diff] keeps. The digest still covers every line.
const (
	maxLineBytes = 64 << 10
	maxFileBytes = 4 << 20
	maxDiffBytes = 32 << 20
	// lineOverhead is what a [Line] costs beside its text.
	lineOverhead = 24
)

// rawChange is one record of git's --raw format.
type rawChange struct{ path, oldMode, newMode, newID string }

func (c rawChange) status() Status {
	switch absentMode {
	case c.oldMode:
		return Added
	case c.newMode:
		return Deleted
	}
	return Modified
}

// parseRaw reads the records of -z --raw, up to the patch if one follows.
func parseRaw(in *bufio.Reader) ([]rawChange, error) {
	var changes []rawChange
	for {
		header, err := in.ReadString(0)
		if err != nil || header == "\x00" {
			return changes, ignoreEOF(err)
		}
		path, err := in.ReadString(0)
		if err != nil {
			return nil, err
		}
		fields := strings.Fields(header[1:])
		if len(fields) != 5 {
			return nil, fmt.Errorf("read git's diff: unexpected record %q", header)
		}
		changes = append(changes, rawChange{path[:len(path)-1], fields[0], fields[1], fields[3]})
	}
}

// diffParser reads a patch that has no context lines. The patch's sections are in the order of the raw
// records, so the parser need not read their quoted file names.
type diffParser struct {
	changes []rawChange
	files   []FileDiff
	digest  hash.Hash

	header               string // of the section being read
	inHunk               bool
	oldLine, newLine     int
	fileBytes, diffBytes int
}

func parseDiff(in *bufio.Reader) (Diff, error) {
	changes, err := parseRaw(in)
	if err != nil || len(changes) == 0 {
		return Diff{}, err
	}
	p := diffParser{changes: changes, digest: sha256.New()}
	for continued := false; ; {
		piece, err := in.ReadSlice('\n')
		long := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !long {
			if err = ignoreEOF(err); err == nil && len(p.files) != len(changes) {
				err = errors.New("read git's diff: a file has no patch")
			}
			return Diff{p.files, hex.EncodeToString(p.digest.Sum(nil))}, err
		}
		if continued {
			p.digest.Write(piece)
			p.files[len(p.files)-1].Truncated = true
		} else if err := p.read(piece); err != nil {
			return Diff{}, fmt.Errorf("read git's diff at %.80q: %w", piece, err)
		}
		continued = long
	}
}

func (p *diffParser) read(line []byte) error {
	if bytes.HasPrefix(line, []byte("diff --git ")) {
		return p.beginSection(string(line))
	}
	if len(p.files) == 0 {
		return errors.New("it belongs to no file")
	}
	file, raw := &p.files[len(p.files)-1], p.changes[len(p.files)-1]
	switch {
	case bytes.HasPrefix(line, []byte("@@ ")):
		p.inHunk = true
		_, after, _ := bytes.Cut(line, []byte(" +"))
		_, oldErr := fmt.Sscanf(string(line), "@@ -%d", &p.oldLine)
		_, newErr := fmt.Sscanf(string(after), "%d", &p.newLine)
		return errors.Join(oldErr, newErr)
	case p.inHunk:
		p.digest.Write(line)
		switch line[0] {
		case '+':
			p.keep(file, &file.Added, &p.newLine, line)
		case '-':
			p.keep(file, &file.Removed, &p.oldLine, line)
		}
	case bytes.HasPrefix(line, []byte("Binary files ")):
		file.Binary = true
		fmt.Fprintln(p.digest, raw.newID)
	}
	return nil
}

func (p *diffParser) beginSection(header string) error {
	p.inHunk = false
	if header == p.header {
		return nil // A file that becomes a link has two sections.
	}
	if len(p.files) == len(p.changes) {
		return errors.New("it belongs to no file")
	}
	p.header, p.fileBytes = header, 0
	c := p.changes[len(p.files)]
	submodule := c.oldMode == submoduleMode || c.newMode == submoduleMode
	p.files = append(p.files, FileDiff{Path: c.path, Status: c.status(), Content: c.newID, Submodule: submodule})
	fmt.Fprintf(p.digest, "%q %s\n", c.path, c.status())
	if c.oldMode != c.newMode {
		fmt.Fprintln(p.digest, c.newMode)
	}
	return nil
}

func (p *diffParser) keep(file *FileDiff, lines *[]Line, number *int, line []byte) {
	cost := len(line) + lineOverhead
	switch {
	case file.Submodule && bytes.HasPrefix(line[1:], []byte("Subproject commit ")):
	case p.fileBytes+cost > maxFileBytes || p.diffBytes+cost > maxDiffBytes:
		file.Truncated = true
	default:
		p.fileBytes += cost
		p.diffBytes += cost
		text := bytes.TrimSuffix(bytes.TrimSuffix(line[1:], []byte("\n")), []byte("\r"))
		*lines = append(*lines, Line{*number, string(text)})
	}
	*number++
}
