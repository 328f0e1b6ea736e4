package workspace

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Purpose says who works in a workspace. A workspace keeps its purpose, so that
// nothing which an agent leaves behind can reach a gate.
type Purpose string

// The purposes.
const (
	ForAgents Purpose = "agents"
	ForGates  Purpose = "gates"
	// ForSecrets is for commands that get a secret. Such a workspace is cleaned like a workspace for gates,
	// but unreviewed code never runs in it.
	ForSecrets Purpose = "secrets"
	// ForPeople is the purpose of a [Folder], and of no workspace in the pool.
	ForPeople Purpose = "people"
	// ForReviewers is for judges and reviewers that run commands. Such a workspace is cleaned like a workspace
	// for gates in which no gate ever passes, so nothing that they write reaches its next holder or a shared cache.
	ForReviewers Purpose = "reviewers"
)

// identity is what stays the same about a workspace for as long as it exists.
type identity struct {
	Purpose Purpose
	// Folder is the name of the folder in which commands run.
	Folder string
}

// identityOf returns the identity of the workspace at root, and whether an identity was stored for it.
func identityOf(root string) (id identity, found bool) {
	if stored, _ := load[identity](filepath.Join(root, identityName)); stored != nil {
		return *stored, true
	}
	return identity{ForAgents, "files"}, false // An earlier release may have left unsaved work in that folder.
}

var unsafeInFolder = regexp.MustCompile(`[^a-z0-9]+`)

// identify stores a purpose and a folder name for a workspace that has no identity yet. The folder's name is
// unique, since tools such as Docker Compose name things after it.
func (w *Workspace) identify(purpose Purpose) error {
	if _, found := identityOf(w.root); found {
		return nil
	}
	id := identity{purpose, w.pool.folderName(w.root)}
	if err := discard(w.root); err != nil {
		return err
	}
	w.Purpose, w.Dir = id.Purpose, w.inRoot(id.Folder)
	if err := makeFolder(w.root); err != nil {
		return err
	}
	return store(w.inRoot(identityName), id)
}

func (p *Pool) folderName(root string) string {
	project := strings.Trim(unsafeInFolder.ReplaceAllString(strings.ToLower(filepath.Base(p.repo.Root)), "-"), "-")
	return strings.TrimPrefix(fmt.Sprintf("%.24s-%.6s", project, Digest(root)), "-")
}

// usableFor reports whether the workspace at root can be used for a purpose.
func usableFor(root string, purpose Purpose) bool {
	id, found := identityOf(root)
	return !found || id.Purpose == purpose
}

// cleanedForGates reports whether a workspace keeps only what setup and passing gates made.
func (p Purpose) cleanedForGates() bool { return p == ForGates || p == ForSecrets || p == ForReviewers }

func (w *Workspace) forGates() bool { return w.Purpose.cleanedForGates() }
