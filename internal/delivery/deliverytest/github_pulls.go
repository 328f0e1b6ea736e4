package deliverytest

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Tip returns the commit of a branch, or "". It reads the ref's file, since nothing packs the repository's
// refs.
func (g *GitHub) Tip(branch string) string {
	id, _ := os.ReadFile(filepath.Join(g.Dir, "refs", "heads", branch))
	return strings.TrimSpace(string(id))
}

func (g *GitHub) renderListed(pull *Issue) object {
	return object{
		"number": pull.number, "node_id": strconv.Itoa(pull.number), "state": pull.state(), "title": pull.Title, "body": pull.Body, "draft": pull.Draft,
		"html_url": fmt.Sprintf("https://github.com/%s/pull/%d", Repo, pull.number),
		"head":     object{"ref": pull.Head, "sha": g.Tip(pull.Head)}, "base": object{"ref": pull.Base, "sha": pull.baseTip},
	}
}

func (g *GitHub) renderPull(pull *Issue) object {
	if tips := g.Tip(pull.Base) + g.Tip(pull.Head); !pull.Closed && tips != pull.compared {
		pull.compared, pull.baseTip, pull.mergeable = tips, g.Tip(pull.Base), g.Git("merge-tree", "--write-tree", pull.Base, pull.Head) != ""
	}
	rendered := g.renderListed(pull)
	rendered["merged"], rendered["merge_commit_sha"] = pull.Merged != "", pull.Merged
	rendered["mergeable"], rendered["mergeable_state"] = pull.mergeable, map[bool]string{true: "clean", false: "dirty"}[pull.mergeable]
	return rendered
}

func (g *GitHub) findPulls(c call) (int, any) {
	return ok(c.page(each(slices.DeleteFunc(slices.Clone(g.Issues), func(pull *Issue) bool {
		return "acme:"+pull.Head != c.URL.Query().Get("head")
	}), g.renderListed)))
}

func (g *GitHub) addPull(c call) (int, any) {
	pull := decode[Issue](c.Request)
	switch {
	case tooLong(pull.Body):
		return invalid("Body is too long")
	case slices.ContainsFunc(g.Issues, func(old *Issue) bool { return old.Head == pull.Head && !old.Closed }):
		return invalid("A pull request already exists for acme:" + pull.Head)
	case g.Git("rev-list", pull.Base+".."+pull.Head) == "":
		return invalid("No commits between " + pull.Base + " and " + pull.Head)
	}
	g.add(&pull)
	return http.StatusCreated, g.renderPull(&pull)
}

func (g *GitHub) editPull(c call) (int, any) {
	edit := decode[struct{ Title, Body string }](c.Request)
	if tooLong(edit.Body) {
		return invalid("Body is too long")
	}
	c.issue.Title, c.issue.Body = cmp.Or(edit.Title, c.issue.Title), edit.Body
	return ok(g.renderPull(c.issue))
}

func (g *GitHub) mergePull(c call) (int, any) {
	if decode[struct{ SHA string }](c.Request).SHA != g.Tip(c.issue.Head) {
		return http.StatusConflict, object{"message": "Head branch was modified."}
	}
	g.merge(c.issue)
	return ok(object{"merged": true, "sha": c.issue.Merged})
}

func (g *GitHub) checkRuns(c call) (int, any) {
	jobs := slices.DeleteFunc(g.CIChecks(c.PathValue("x")), func(check CICheck) bool { return check.Log == "" })
	return ok(object{"total_count": len(jobs), "check_runs": each(jobs, func(job CICheck) object {
		if !slices.Contains(g.logs, job.Log) {
			g.logs = append(g.logs, job.Log)
		}
		rendered := object{"id": slices.Index(g.logs, job.Log) + 1, "name": job.Name, "app": object{"slug": "github-actions"}, "status": "completed", "conclusion": job.State}
		if job.State == "pending" {
			rendered["status"], rendered["conclusion"] = "in_progress", nil
		}
		return rendered
	})})
}

// statuses always gives "pending" as the combined state, as GitHub does for a commit without statuses.
func (g *GitHub) statuses(c call) (int, any) {
	statuses := slices.DeleteFunc(g.CIChecks(c.PathValue("x")), func(check CICheck) bool { return check.Log != "" })
	return ok(object{"state": "pending", "statuses": each(statuses, func(s CICheck) object {
		return object{"context": s.Name, "state": s.State, "description": s.Name + " says " + s.State}
	})})
}
