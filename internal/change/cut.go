package change

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"sort"
	"strings"
)

const (
	fileHeading = "diff --git "
	// maxHeading has room for two paths in which every byte is escaped.
	maxHeading = 64 << 10
	// leastShare is the smallest part of a file that is worth showing.
	leastShare = 1 << 10

	fileIsCut = "[The diff is cut here: the rest of this file is not shown.]\n"
	onlyNames = "[The diff is cut here: it has so many files that only their names are shown.]\n"
)

// CutPatch is [ReadPatch] for a diff that is in memory.
func CutPatch(patch string, limit int) string {
	cut, _ := ReadPatch(strings.NewReader(patch), limit) // Reading a string cannot fail.
	return cut
}

// ReadPatch reads a unified diff of any size, and cuts it to limit bytes. Small files stay whole, and the large ones
// share the rest evenly. A line says where a file is cut. Every file is named, even if the names exceed the limit.
func ReadPatch(r io.Reader, limit int) (string, error) {
	var files sections
	in := bufio.NewReaderSize(r, maxHeading)
	share, unshrunk := limit, 0
	for startsLine := true; ; {
		piece, err := in.ReadSlice('\n')
		if len(piece) > 0 && (files == nil || startsLine && bytes.HasPrefix(piece, []byte(fileHeading))) {
			if unshrunk/4 > limit { // This bounds the memory. More files can only make the share smaller.
				share, unshrunk = files.shrink(limit), 0
			}
			files = append(files, &section{text: bytes.Clone(piece), heading: len(piece)})
		} else if len(piece) > 0 {
			unshrunk += files[len(files)-1].add(piece, share)
		}
		if startsLine = err == nil; errors.Is(err, io.EOF) {
			return files.join(limit), nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
	}
}

// section is the part of a diff that is about one file.
type section struct {
	text []byte
	// heading is the length of the first line, which names the file.
	heading int
	cut     bool
}

// add keeps a piece unless the section is over its share, and returns how many bytes it kept.
func (s *section) add(piece []byte, share int) int {
	if s.cut = s.cut || len(s.text) > s.room(share); s.cut {
		return 0
	}
	s.text = append(s.text, piece...)
	return len(piece)
}

// room is a share that is raised to hold the heading, and the line that says that the file is cut.
func (s *section) room(share int) int { return max(share, s.heading+len(fileIsCut)) }

// size returns the most bytes that the section takes with a share.
func (s *section) size(share int) int {
	if s.cut {
		return s.room(share)
	}
	return min(len(s.text), s.room(share))
}

// shrink cuts the section at the end of a line, if it exceeds a share.
func (s *section) shrink(share int) {
	if s.cut = s.cut || len(s.text) > s.room(share); s.cut {
		kept := s.text[:min(len(s.text), s.room(share)-len(fileIsCut))]
		s.text = bytes.Clone(kept[:max(s.heading, bytes.LastIndexByte(kept, '\n')+1)])
	}
}

type sections []*section

func (all sections) size(share int) (total int) {
	for _, s := range all {
		total += s.size(share)
	}
	return total
}

// shrink cuts the sections so that they fit in limit bytes, and returns the share of each. If there is too little
// room to give all a useful share, the smallest files get one, and the others keep only their names.
func (all sections) shrink(limit int) int {
	share := max(leastShare, sort.Search(limit, func(share int) bool { return all.size(share+1) > limit }))
	spare := limit - all.size(0)
	for _, s := range slices.SortedStableFunc(slices.Values(all), func(a, b *section) int { return a.size(share) - b.size(share) }) {
		if spare -= s.size(share) - s.size(0); spare >= 0 {
			s.shrink(share)
		} else {
			s.shrink(0)
		}
	}
	return share
}

func (all sections) join(limit int) string {
	var patch strings.Builder
	if all.size(0) > limit {
		for _, s := range all {
			patch.Write(s.text[:s.heading])
		}
		return patch.String() + onlyNames
	}
	all.shrink(limit)
	for _, s := range all {
		if patch.Write(s.text); s.cut {
			patch.WriteString(fileIsCut)
		}
	}
	return patch.String()
}
