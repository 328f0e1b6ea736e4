package git

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/change"
)

// ChangedEntries returns the entries that a change touches, as they are after the change. A deleted entry
// has no ID.
func (r *Repo) ChangedEntries(ctx context.Context, c change.Change) ([]Entry, error) {
	changes, err := r.changes(ctx, c)
	entries := make([]Entry, len(changes))
	for i, raw := range changes {
		entries[i] = Entry{Path: raw.path, Submodule: raw.newMode == submoduleMode}
		if raw.newMode != absentMode {
			entries[i].ID = raw.newID
		}
	}
	return entries, err
}

// Blob is a file's content as git stores it.
type Blob struct {
	Content []byte
	// Truncated is set if Content is only the beginning of the blob.
	Truncated bool
	// Missing is set if the repository lacks the object.
	Missing bool
}

// ReadBlobs passes the first limit bytes of each blob to visit, in order. One git process reads all the
// blobs. visit may keep the bytes.
func (r *Repo) ReadBlobs(ctx context.Context, ids []string, limit int, visit func(i int, b Blob)) error {
	if len(ids) == 0 {
		return nil
	}
	from, to := io.Pipe()
	go func() {
		git := r.git.input(strings.Join(ids, "\n") + "\n").set("core.deltaBaseCacheLimit=32m")
		_, err := git.stream(ctx, to, "cat-file", "--buffer", "--batch=%(objectsize)")
		to.CloseWithError(err)
	}()
	defer from.Close()
	in := bufio.NewReaderSize(from, 64<<10)
	for i, id := range ids {
		blob, err := readBlob(in, limit)
		if err != nil {
			return fmt.Errorf("read blob %s: %w", id, err)
		}
		visit(i, blob)
	}
	_, err := io.Copy(io.Discard, in) // Wait for git to exit.
	return err
}

func readBlob(in *bufio.Reader, limit int) (Blob, error) {
	header, err := in.ReadString('\n')
	if err != nil || strings.HasSuffix(header, " missing\n") {
		return Blob{Missing: true}, err
	}
	size, err := strconv.Atoi(strings.TrimSpace(header))
	if err != nil {
		return Blob{}, err
	}
	blob := Blob{Content: make([]byte, min(size, limit)), Truncated: size > limit}
	if _, err := io.ReadFull(in, blob.Content); err != nil {
		return Blob{}, err
	}
	_, err = in.Discard(size - len(blob.Content) + len("\n"))
	return blob, err
}

// OpenBlob streams a blob of any size.
func (r *Repo) OpenBlob(ctx context.Context, id string) io.ReadCloser {
	from, to := io.Pipe()
	go func() {
		_, err := r.git.stream(ctx, to, "cat-file", "blob", "--end-of-options", id)
		to.CloseWithError(err)
	}()
	return from
}

// OpenLFS opens the content that Git LFS keeps under a SHA-256 sum.
func (r *Repo) OpenLFS(sum string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(r.lfsObjects(), sum[:2], sum[2:4], sum))
}

func (r *Repo) lfsObjects() string {
	return filepath.Join(absolute(r.Dir, cmp.Or(r.config["lfs.storage"], "lfs")), "objects")
}
