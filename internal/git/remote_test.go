package git_test

import (
	"context"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/git/gittest"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// withRemote returns a repository whose one remote, upstream, is ~/remote.git.
func withRemote(t *testing.T) (gittest.Folder, change.Commit) {
	f := gittest.New(t)
	base := f.Commit("echo 1 >a")
	f.Sh("git branch -M main; git clone -q --bare . ~/remote.git; git remote add upstream ~/remote.git")
	return f, base
}

func upstream(t *testing.T, f gittest.Folder) *git.Remote {
	remote, err := f.Open().Remote(t.Context(), "upstream", func(context.Context, git.Outgoing) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	return remote
}

func TestNoBranchOfARemoteIsForcedOrDeleted(t *testing.T) {
	f, _ := withRemote(t)
	theirs := f.Commit("echo 2 >a")
	f.Sh("git push -q upstream main; git reset -q --hard HEAD~; git config remote.upstream.mirror true")
	ours, remote := f.Commit("echo 3 >a"), upstream(t, f)
	for what, err := range map[string]error{
		"a push":       remote.Push(t.Context(), ours, "main", git.UserCommits{}),
		"a sending":    remote.PushRefs(t.Context(), map[string]change.Commit{"refs/heads/main": ours}, git.UserCommits{}),
		"a withdrawal": remote.DeleteRefs(t.Context(), "refs/heads/"),
	} {
		if err == nil {
			t.Errorf("%s succeeded", what)
		}
	}
	if err := remote.Push(t.Context(), ours, "other", git.UserCommits{}); err != nil {
		t.Error(err)
	}
	f.Want("git -C ~/remote.git rev-parse main other", string(theirs), string(ours))
}

func TestFetchMovesNoBranchOfTheUsers(t *testing.T) {
	f, base := withRemote(t)
	unpushed := f.Commit("echo 2 >a")
	f.Sh("git switch -q -c elsewhere; git config remote.upstream.fetch '+refs/heads/*:refs/heads/*'")
	if tip, err := upstream(t, f).Fetch(t.Context(), "main"); tip != base || err != nil {
		t.Errorf("got %s, %v", tip, err)
	}
	f.Want("git rev-parse main", string(unpushed))
}

func TestLargeFilesGoWithAPush(t *testing.T) {
	tooltest.Need(t, "git-lfs")
	f, _ := withRemote(t)
	c := f.Commit("git lfs install >/dev/null; git lfs track big >/dev/null; echo content >big")
	if err := upstream(t, f).Push(t.Context(), c, "main", git.UserCommits{}); err != nil {
		t.Fatal(err)
	}
	f.Want("git clone -q ~/remote.git ~/clone && cat ~/clone/big", "content")
}

func TestFallbackTokenOpensARemoteAndIsNotStored(t *testing.T) {
	f, _ := withRemote(t)
	backend := &cgi.Handler{
		Path: filepath.Join(strings.TrimSpace(f.Sh("git --exec-path")), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + strings.TrimSpace(f.Sh("echo ~")), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ada"},
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "dummy-token" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer site.Close()
	f.Sh("git config --global credential.helper store; git remote set-url upstream " + site.URL + "/remote.git")
	c, remote := f.Commit("echo 2 >a"), upstream(t, f)
	remote.SetFallbackToken(site.URL, "dummy-token")
	if err := remote.Push(t.Context(), c, "main", git.UserCommits{}); err != nil {
		t.Fatal(err)
	}
	f.Want("test ! -s ~/.git-credentials && git -C ~/remote.git rev-parse main", string(c))
}
