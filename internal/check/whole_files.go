package check

import (
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
)

// A large file is read in pieces. The pieces overlap by more than the length of any secret.
const (
	pieceSize    = 4 << 20
	pieceOverlap = 128 << 10
)

// lfsPointer captures the id of the content that Git LFS keeps outside a commit.
var lfsPointer = lazyPattern(`oid sha256:([0-9a-f]{64})`)

// readWholeFiles calls visit with pieces of the files on this side for which the diff has no lines: binary
// files, files that are too large, and files in Git LFS.
func (s *side) readWholeFiles(visit func(file string, piece []byte)) {
	wanted := map[string]bool{}
	for _, f := range s.Diff.Files {
		if f.Binary || f.Truncated && s.blob(f.Path).Truncated {
			wanted[f.Path] = true
		}
		s.readLFS(f.Path, s.lines(f), visit)
	}
	if len(wanted) == 0 {
		return
	}
	entries, err := s.Repo.ChangedEntries(s.ctx, change.Change{Before: s.other().commit, After: s.commit})
	s.fail(err)
	var paths, ids []string
	for _, entry := range entries {
		if wanted[entry.Path] && entry.ID != "" && !entry.Submodule {
			paths, ids = append(paths, entry.Path), append(ids, entry.ID)
		}
	}
	s.fail(s.Repo.ReadBlobs(s.ctx, ids, pieceSize, func(i int, b git.Blob) {
		if b.Truncated {
			s.readPieces(paths[i], s.Repo.OpenBlob(s.ctx, ids[i]), visit)
		} else {
			visit(paths[i], b.Content)
		}
	}))
}

func (s *side) readLFS(file string, lines []git.Line, visit func(file string, piece []byte)) {
	for _, line := range lines {
		if !strings.Contains(line.Text, "oid sha256:") {
			continue
		}
		if id := lfsPointer().FindStringSubmatch(line.Text); id != nil {
			if content, err := s.Repo.OpenLFS(id[1]); err == nil {
				s.readPieces(file, content, visit)
			} else if !errors.Is(err, fs.ErrNotExist) { // Content that is not on this machine cannot be pushed from it.
				s.fail(err)
			}
		}
	}
}

func (s *side) readPieces(file string, content io.ReadCloser, visit func(file string, piece []byte)) {
	defer content.Close()
	piece := make([]byte, pieceSize)
	for kept := 0; ; kept = copy(piece, piece[pieceSize-pieceOverlap:]) {
		n, err := io.ReadFull(content, piece[kept:])
		visit(file, piece[:kept+n])
		if err != nil {
			if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				s.fail(err)
			}
			return
		}
	}
}
