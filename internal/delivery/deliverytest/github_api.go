package deliverytest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A call is one request, with the issue whose number is in the request's path.
type call struct {
	*http.Request
	w     http.ResponseWriter
	issue *Issue
}

func (g *GitHub) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(call) (int, any){
		"GET ":                              func(call) (int, any) { return ok(object{"default_branch": "main"}) },
		"GET /collaborators/{x}/permission": permission,
		"GET /issues":                       g.labelled,
		"GET /issues/{n}":                   func(c call) (int, any) { return ok(g.renderIssue(c.issue)) },
		"PATCH /issues/{n}":                 g.editIssue,
		"GET /issues/{n}/events":            func(c call) (int, any) { return ok(c.page(c.issue.events)) },
		"GET /issues/{n}/dependencies/blocked_by": func(c call) (int, any) {
			return ok(c.page(each(c.issue.BlockedBy, func(n int) object { return g.renderIssue(g.Issues[n-1]) })))
		},
		"POST /issues/{n}/labels":       addLabels,
		"DELETE /issues/{n}/labels/{x}": func(c call) (int, any) { c.issue.unlabel(c.PathValue("x")); return ok([]object{}) },
		"GET /issues/{n}/comments":      func(c call) (int, any) { return ok(c.page(each(c.issue.Comments, renderComment))) },
		"POST /issues/{n}/comments":     g.addComment,
		"PATCH /{kind}/comments/{x}":    g.editComment,

		"GET /pulls":                           g.findPulls,
		"POST /pulls":                          g.addPull,
		"GET /pulls/{n}":                       func(c call) (int, any) { return ok(g.renderPull(c.issue)) },
		"PATCH /pulls/{n}":                     g.editPull,
		"PUT /pulls/{n}/merge":                 g.mergePull,
		"GET /pulls/{n}/reviews":               func(c call) (int, any) { return ok(c.page(each(c.issue.Reviews, renderComment))) },
		"GET /pulls/{n}/comments":              func(c call) (int, any) { return ok(c.page(each(c.issue.Inline, renderComment))) },
		"POST /pulls/{n}/comments/{x}/replies": g.addComment,

		"GET /commits/{x}/check-runs": g.checkRuns,
		"GET /commits/{x}/status":     g.statuses,
		"GET /check-runs/{x}/annotations": func(call) (int, any) {
			return ok([]object{{"path": ".github", "start_line": 1, "message": "Process completed with exit code 1."}})
		},
		"GET /actions/jobs/{x}/logs": func(c call) (int, any) { //nolint:unparam // Every route has this type.
			c.w.Header().Set("Location", g.URL+"/files/logs/"+c.PathValue("x"))
			return http.StatusFound, nil
		},
	} {
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(method+" /repos/"+Repo+path, g.handler(answer))
	}
	mux.Handle("POST /graphql", g.handler(g.graphql))
	mux.HandleFunc("GET /files/picture", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, Picture) })
	mux.HandleFunc("GET /files/logs/{x}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			g.t.Error("the token was sent to where a log is stored")
		}
		job, _ := strconv.Atoi(r.PathValue("x"))
		fmt.Fprintln(w, "2026-01-02T03:04:05.0000000Z", g.logs[job-1])
	})
	return mux
}

func ok(value any) (int, any) { return http.StatusOK, value }

func (g *GitHub) handler(answer func(call) (int, any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := call{Request: r, w: w}
		n, _ := strconv.Atoi(r.PathValue("n"))
		switch {
		case r.Header.Get("Authorization") != "Bearer "+Token:
			reply(w, http.StatusUnauthorized, object{"message": "Bad credentials"})
			return
		case n > len(g.Issues):
			reply(w, http.StatusNotFound, object{"message": "Not Found"})
			return
		case n > 0:
			c.issue = g.Issues[n-1]
		}
		status, value := answer(c)
		body, _ := json.Marshal(value)
		if tag := fmt.Sprintf(`"%x"`, sha256.Sum256(body)); r.Method == http.MethodGet && status == http.StatusOK {
			if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
				g.requests = append(g.requests, "304")
				w.WriteHeader(http.StatusNotModified)
				return
			}
		}
		reply(w, status, value)
	}
}

func (c call) page(items []object) []object {
	query := c.URL.Query()
	page, _ := strconv.Atoi(query.Get("page"))
	page = max(page, 1)
	if query.Set("page", strconv.Itoa(page+1)); page*pageSize < len(items) {
		c.w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.Host, c.URL.Path, query.Encode()))
	}
	return append([]object{}, items[min((page-1)*pageSize, len(items)):min(page*pageSize, len(items))]...)
}

func permission(c call) (int, any) {
	if strings.HasPrefix(c.PathValue("x"), "guest") {
		return ok(object{"permission": "read"})
	}
	return ok(object{"permission": "write"})
}

func (g *GitHub) labelled(c call) (int, any) {
	return ok(c.page(each(slices.DeleteFunc(slices.Clone(g.Issues), func(issue *Issue) bool {
		return issue.Closed || !slices.Contains(issue.Labels, c.URL.Query().Get("labels"))
	}), g.renderIssue)))
}

var markdownImage = regexp.MustCompile(`!\[[^]]*\]\(([^)]+)\)`)

func (g *GitHub) renderIssue(issue *Issue) object {
	rendered := object{
		"number": issue.number, "node_id": strconv.Itoa(issue.number), "title": issue.Title, "state": issue.state(), "created_at": issue.created,
		"body": issue.Body, "body_html": markdownImage.ReplaceAllString(issue.Body, `<img alt="" src="$1">`), "user": object{"login": issue.Author},
		"html_url": fmt.Sprintf("https://github.com/%s/issues/%d", Repo, issue.number),
		"labels":   each(issue.Labels, func(name string) object { return object{"name": name} }),
	}
	if issue.Head != "" {
		rendered["pull_request"] = object{}
	}
	return rendered
}

func (issue *Issue) state() string {
	return map[bool]string{false: "open", true: "closed"}[issue.Closed]
}

func (g *GitHub) editIssue(c call) (int, any) {
	c.issue.Closed = decode[struct{ State string }](c.Request).State == "closed"
	return ok(g.renderIssue(c.issue))
}

func addLabels(c call) (int, any) {
	c.issue.Labels = append(c.issue.Labels, decode[struct{ Labels []string }](c.Request).Labels...)
	return ok([]object{})
}

func renderComment(c Comment) object {
	rendered := object{"id": json.Number(c.ID), "body": c.Body, "user": object{"login": c.By}}
	if c.State != "" {
		rendered["state"], rendered["submitted_at"] = c.State, c.created
	} else {
		rendered["created_at"] = c.created
	}
	if c.Path != "" {
		rendered["path"], rendered["line"] = c.Path, 1
	}
	if c.ReplyTo != "" {
		rendered["in_reply_to_id"] = json.Number(c.ReplyTo)
	}
	return rendered
}

func invalid(message string) (int, any) {
	return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": message}}}
}

func tooLong(body string) bool { return utf8.RuneCountInString(body) > 65536 }

// addComment adds a comment as the token's owner, who has write access like any reviewer.
func (g *GitHub) addComment(c call) (int, any) {
	comment := Comment{By: "symphony", Body: decode[struct{ Body string }](c.Request).Body, ReplyTo: c.PathValue("x")}
	if tooLong(comment.Body) {
		return invalid("Body is too long")
	}
	if i := slices.IndexFunc(c.issue.Inline, func(first Comment) bool { return first.ID == comment.ReplyTo }); i >= 0 {
		comment.Path = c.issue.Inline[i].Path
	}
	return http.StatusCreated, renderComment(g.comment(c.issue, comment))
}

func (g *GitHub) editComment(c call) (int, any) {
	for _, issue := range g.Issues {
		list := map[string][]Comment{"issues": issue.Comments, "pulls": issue.Inline}[c.PathValue("kind")]
		if i := slices.IndexFunc(list, func(old Comment) bool { return old.ID == c.PathValue("x") }); i >= 0 {
			list[i].Body = decode[struct{ Body string }](c.Request).Body
			return ok(renderComment(list[i]))
		}
	}
	return http.StatusNotFound, object{"message": "Not Found"}
}

func (g *GitHub) graphql(c call) (int, any) {
	request := decode[struct {
		Query     string
		Variables struct{ ID, After string }
	}](c.Request)
	n, _ := strconv.Atoi(request.Variables.ID)
	issue, data := g.Issues[n-1], object{}
	switch has := func(text string) bool { return strings.Contains(request.Query, text) }; {
	case has("lastEditedAt") && len(issue.edits) == 0:
		data["node"] = object{"lastEditedAt": nil, "editor": nil, "userContentEdits": object{"nodes": []object{}}}
	case has("lastEditedAt"):
		data["node"] = object{"lastEditedAt": issue.edits[0]["editedAt"], "editor": issue.edits[0]["editor"], "userContentEdits": object{"nodes": issue.edits}}
	case has("reviewThreads"):
		firsts := slices.DeleteFunc(slices.Clone(issue.Inline), func(c Comment) bool { return c.ReplyTo != "" })
		data["node"] = object{"reviewThreads": connection(each(firsts, func(c Comment) object {
			return object{"isResolved": c.Resolved, "comments": object{"nodes": []object{{"fullDatabaseId": c.ID}}}}
		}), request.Variables.After)}
	case has("convertPullRequestToDraft"):
		issue.Draft, data["convertPullRequestToDraft"] = true, object{"clientMutationId": nil}
	case has("markPullRequestReadyForReview"):
		issue.Draft, data["markPullRequestReadyForReview"] = false, object{"clientMutationId": nil}
	}
	return ok(object{"data": data})
}
