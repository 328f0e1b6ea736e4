package delivery

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/change"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// WorkItem is one piece of work on its way to being merged. It holds only what
// cannot be read from the tracker, the forge or the run's log.
type WorkItem struct {
	Key string `json:"key"`
	// Open says that it is looked at without being prompted.
	Open bool   `json:"open"`
	Run  run.ID `json:"run"`
	// Salt keeps others from guessing the marks of comments that are yet to come.
	Salt string `json:"salt"`

	// It has a Ticket, or else a Goal that comes From a trigger or a schedule, or neither.
	Ticket   Ref    `json:"ticket,omitzero"`
	Source   string `json:"from,omitempty"`
	Goal     string `json:"goal,omitempty"`
	Workflow string `json:"workflow,omitempty"`
	// LabelledAt is when the label that it answers was put on.
	LabelledAt time.Time `json:"asked,omitzero"`
	// Manual says that a person started it at a terminal, so it needs no label.
	Manual bool `json:"byHand,omitempty"`
	// OldCommands lists the comments that the ticket had before the case began.
	OldCommands []string `json:"earlier,omitempty"`
	// Withdrawn says that the ticket was closed, or lost its label.
	Withdrawn bool `json:"withdrawn,omitempty"`

	Base       string        `json:"base,omitempty"`
	Branch     string        `json:"branch,omitempty"`
	Pushed     change.Commit `json:"pushed,omitempty"`
	PushedAt   time.Time     `json:"pushedAt,omitzero"`
	PullNumber int           `json:"pull,omitempty"`
	PullURL    string        `json:"pullUrl,omitempty"`

	// What people have been told: the run's Seq that the pull request describes,
	// whether as a draft, the ticket's stage, and a digest of each comment by its topic. Going by
	// these leaves alone what people have since changed.
	BodySeq      int64             `json:"described,omitempty"`
	Draft        bool              `json:"draft,omitempty"`
	TicketStatus TicketStatus      `json:"stage,omitempty"`
	Posted       map[string]string `json:"said,omitempty"`

	// Finished says that the pull request is closed, and that all which follows from that has run.
	Finished bool `json:"finished,omitempty"`
	// AfterMergeFailure is how the afterMerge command failed, if it did.
	AfterMergeFailure string `json:"afterMerge,omitempty"`
}

func newWorkItem(key string, id run.ID) WorkItem {
	return WorkItem{Key: key, Open: true, Run: id, Salt: rand.Text()}
}

func (r Ref) itemKey() string { return r.Tracker + ":" + r.Key }

func runKey(id run.ID) string { return "run:" + string(id) }

// Marker tells one of our comments from every other. It has the form of a
// version 4 UUID, so that it can be the comment's id where we may choose that.
type Marker string

const markerPrefix = "5e9f0a1c-"

// IsMarker says that an id has the form of a mark.
func IsMarker(id string) bool { return strings.HasPrefix(id, markerPrefix) }

func (c WorkItem) marker(topic string) Marker {
	h := digest(c.Salt, topic)
	return Marker(fmt.Sprintf("%s%s-4%s-8%s-%s", markerPrefix, h[:4], h[4:7], h[7:10], h[10:22]))
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

var word = regexp.MustCompile(`[a-z0-9]{1,20}`)

// slug makes a few words of text safe in an id or a branch's name.
func slug(text string, words int) string {
	return strings.Join(word.FindAllString(strings.ToLower(text), words), "-")
}

// loadItem returns the zero Case if there is none.
func (d *Reconciler) loadItem(ctx context.Context, key string) (c WorkItem, err error) {
	record, err := d.Store.WorkItem(ctx, key)
	if record != nil {
		err = json.Unmarshal(record, &c)
	}
	return c, err
}

func (d *Reconciler) saveItem(ctx context.Context, c WorkItem) error {
	record, err := json.Marshal(c)
	if err != nil {
		return err
	}
	// What has been done must be recorded, even on the way out.
	return d.Store.SaveWorkItem(context.WithoutCancel(ctx), c.Key, c.Open, record)
}

func (d *Reconciler) openItems(ctx context.Context) ([]WorkItem, error) {
	return decodeItems(d.Store.OpenWorkItems(ctx))
}

// RunsInUse lists the runs whose cases may yet be looked at.
func RunsInUse(ctx context.Context, s *store.Store) (ids []run.ID, err error) {
	cases, err := decodeItems(s.WorkItems(ctx))
	for _, c := range cases {
		if c.Open || !c.Finished && c.Ticket != (Ref{}) {
			ids = append(ids, c.Run)
		}
	}
	return ids, err
}

func decodeItems(records [][]byte, err error) ([]WorkItem, error) {
	cases := make([]WorkItem, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		err = json.Unmarshal(records[i], &cases[i])
	}
	return cases, err
}

// unusedRunID returns an id that no run or local branch has.
func (d *Reconciler) unusedRunID(ctx context.Context, stem string) (run.ID, error) {
	for n, id := 2, run.ID(stem); ; n, id = n+1, run.ID(fmt.Sprintf("%s-%d", stem, n)) {
		status, err := d.Store.Log(id).Status(ctx)
		if err != nil {
			return "", err
		}
		if tip, err := d.Repo.Ref(ctx, "refs/heads/"+id.Branch()); err != nil || status.ID == "" && tip == "" {
			return id, err
		}
	}
}
