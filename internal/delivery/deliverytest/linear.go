package deliverytest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Linear is a fake Linear with one team, ENG. A user whose name begins with "guest" is a guest.
type Linear struct {
	service
	Issues map[string]*LinearIssue
}

// LinearIssue is an issue. Change it within Do.
type LinearIssue struct {
	Title, Description, State string
	BlockedBy                 []string
	Comments                  []Comment
	// Moves lists the states that the client has moved it to.
	Moves []string

	labelled bool
	created  time.Time
	history  []object
}

// Comment is a comment of any kind, in either service.
type Comment struct {
	ID, By, Body string
	// Path and ReplyTo are set on a comment about code, and State on a review.
	Path, ReplyTo, State string
	Resolved             bool
	// Age backdates a comment on GitHub.
	Age time.Duration

	created time.Time
}

var stateTypes = map[string]string{"Todo": "unstarted", "In Progress": "started", "In Review": "started", "Done": "completed", "Canceled": "canceled"}

// NewLinear starts a fake Linear, whose API is at URL + "/graphql".
func NewLinear(t testing.TB, record *Record) *Linear {
	l := &Linear{Issues: map[string]*LinearIssue{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /graphql", l.graphql)
	routes.HandleFunc("GET /files/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, Picture) })
	l.listen(t, record, "linear", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != Token {
			reply(w, http.StatusUnauthorized, failure("Authentication required, not authenticated", "AUTHENTICATION_ERROR"))
			return
		}
		routes.ServeHTTP(w, r)
	}))
	return l
}

// Add files an issue.
func (l *Linear) Add(key string, issue LinearIssue) {
	l.Do(func() {
		issue.State, issue.created = cmp.Or(issue.State, "Todo"), l.now()
		l.Issues[key] = &issue
	})
}

// Issue returns a copy of an issue.
func (l *Linear) Issue(key string) (issue LinearIssue) {
	l.Do(func() {
		issue = *l.Issues[key]
		issue.Comments = slices.Clone(issue.Comments)
	})
	return issue
}

// Label puts the label on an issue, as the user by.
func (l *Linear) Label(key, by string) {
	l.Do(func() {
		l.Issues[key].labelled = true
		l.addHistory(key, by, object{"addedLabelIds": []string{"label"}})
	})
}

// Edit changes an issue's description, as the user by.
func (l *Linear) Edit(key, by, description string) {
	l.Do(func() {
		l.Issues[key].Description = description
		l.addHistory(key, by, object{"updatedDescription": true})
	})
}

func (l *Linear) addHistory(key, by string, change object) {
	now := l.now()
	entry := object{"createdAt": now, "updatedAt": now, "actor": linearUser(by), "addedLabelIds": nil, "toTitle": nil, "updatedDescription": nil, "descriptionUpdatedBy": nil}
	maps.Copy(entry, change)
	l.Issues[key].history = append(l.Issues[key].history, entry)
}

// Comment adds a comment, as the user by.
func (l *Linear) Comment(key, by, body string) {
	l.Do(func() {
		l.Issues[key].Comments = append(l.Issues[key].Comments, Comment{ID: rand.Text(), By: by, Body: body, created: time.Now()})
	})
}

// Hook describes a webhook from Linear. Fields that are left out get valid values.
type Hook struct {
	Type, Key, ID, Secret string
	Age                   time.Duration
}

// Send posts a webhook, and returns the status of the response.
func (l *Linear) Send(address string, h Hook) int {
	data := object{"id": h.Key}
	switch h.Type = cmp.Or(h.Type, "Issue"); h.Type {
	case "Issue":
		data["identifier"] = h.Key
	case "Comment":
		data["issue"] = object{"id": h.Key, "identifier": h.Key}
	}
	now := time.Now()
	body, _ := json.Marshal(object{
		"action": "update", "type": h.Type, "data": data, "createdAt": now, "organizationId": "acme",
		"webhookId": "the same for every delivery", "webhookTimestamp": now.Add(-h.Age).UnixMilli(),
	})
	signature := Sign(cmp.Or(h.Secret, Secret), body)
	status := Post(address+"/webhooks/linear", body, map[string]string{"Linear-Signature": signature, "Linear-Delivery": cmp.Or(h.ID, rand.Text()), "Linear-Event": h.Type})
	if status != 0 {
		l.record.add(exchange{Service: "linear", Request: string(body), Signature: signature, Sent: now.UnixMilli(), Status: status})
	}
	return status
}

// LinearLimit responds as Linear does when a key has exceeded its rate limit.
func LinearLimit(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("X-RateLimit-Requests-Remaining", "0")
	w.Header().Set("X-RateLimit-Requests-Reset", fmt.Sprint(time.Now().Add(time.Second).UnixMilli()))
	reply(w, http.StatusBadRequest, failure("Rate limit exceeded", "RATELIMITED"))
}

func failure(message, code string) object {
	return object{"errors": []object{{"message": message, "extensions": object{"code": code}}}}
}

type variables struct{ ID, Issue, State, Body, After string }

func (l *Linear) graphql(w http.ResponseWriter, r *http.Request) {
	request := decode[struct {
		OperationName string
		Variables     variables
	}](r)
	if data, problem := l.run(request.OperationName, request.Variables); problem != "" {
		reply(w, http.StatusOK, failure(problem, "INPUT_ERROR"))
	} else {
		reply(w, http.StatusOK, object{"data": data})
	}
}

func (l *Linear) run(operation string, v variables) (data object, problem string) {
	done := object{"success": true}
	issue := l.Issues[cmp.Or(v.Issue, v.ID)]
	switch {
	case operation == "labelled":
		var open []object
		for _, key := range slices.Sorted(maps.Keys(l.Issues)) {
			if kind := stateTypes[l.Issues[key].State]; l.Issues[key].labelled && kind != "completed" && kind != "canceled" {
				open = append(open, object{"identifier": key})
			}
		}
		return object{"issues": connection(open, v.After)}, ""
	case operation == "editComment":
		for _, issue := range l.Issues {
			if i := slices.IndexFunc(issue.Comments, func(c Comment) bool { return c.ID == v.ID }); i >= 0 {
				issue.Comments[i].Body = v.Body
				return object{"commentUpdate": done}, ""
			}
		}
		return nil, "Entity not found: Comment"
	case issue == nil:
		return nil, "Entity not found: Issue"
	}
	switch operation {
	case "ticket":
		return object{"issue": l.render(v.ID, issue)}, ""
	case "moreComments":
		return object{"issue": object{"comments": issue.comments(v.After)}}, ""
	case "moreHistory":
		return object{"issue": object{"history": connection(issue.history, v.After)}}, ""
	case "states":
		nodes := each(slices.Sorted(maps.Keys(stateTypes)), func(name string) object { return object{"id": name, "name": name} })
		return object{"issue": object{"team": object{"states": object{"nodes": nodes}}}}, ""
	case "move":
		issue.State, issue.Moves = v.State, append(issue.Moves, v.State)
		return object{"issueUpdate": done}, ""
	case "addComment":
		// The real Linear refuses an id that is taken. The fake accepts it, so that tests catch a client that
		// relies on the refusal.
		issue.Comments = append(issue.Comments, Comment{ID: v.ID, By: "symphony", Body: v.Body, created: time.Now()})
		return object{"commentCreate": done}, ""
	}
	l.t.Errorf("Linear was asked for the unknown operation %q", operation)
	return nil, "unknown operation"
}

func (l *Linear) render(key string, issue *LinearIssue) object {
	labels := []object{}
	if issue.labelled {
		labels = append(labels, object{"id": "label"})
	}
	return object{
		"id": key, "identifier": key, "title": issue.Title, "description": issue.Description, "url": "https://linear.app/acme/issue/" + key,
		"createdAt": issue.created, "trashed": nil, "state": object{"type": stateTypes[issue.State]}, "creator": linearUser("ada"),
		"labels": object{"nodes": labels}, "comments": issue.comments(""), "history": connection(issue.history, ""),
		"inverseRelations": object{"nodes": each(issue.BlockedBy, func(blocker string) object {
			return object{"type": "blocks", "issue": object{"identifier": blocker, "state": object{"type": stateTypes[l.Issues[blocker].State]}}}
		})},
	}
}

func (issue *LinearIssue) comments(after string) object {
	return connection(each(issue.Comments, func(c Comment) object {
		return object{"id": c.ID, "body": c.Body, "createdAt": c.created, "user": linearUser(c.By)}
	}), after)
}

func linearUser(name string) object {
	return object{"email": name + "@example.com", "displayName": name, "guest": strings.HasPrefix(name, "guest"), "app": false, "active": true}
}

func connection(nodes []object, after string) object {
	from, _ := strconv.Atoi(after)
	to := min(from+pageSize, len(nodes))
	return object{"nodes": append([]object{}, nodes[min(from, to):to]...), "pageInfo": object{"hasNextPage": to < len(nodes), "endCursor": strconv.Itoa(to)}}
}
