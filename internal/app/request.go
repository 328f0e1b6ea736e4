package app

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/engine"
	"github.com/symphony/symphony/internal/plan"
	"github.com/symphony/symphony/internal/run"
	"github.com/symphony/symphony/internal/store"
)

// MaxAttachment is the size in bytes of the largest image that a request may hold.
const MaxAttachment = 5 << 20

// Request asks for a run. If a run with its ID exists, that run is resumed, with any
// changes to its written plan. If that run cannot be given all that the request asks for, the request
// gets a [run.Refusal].
type Request struct {
	// Key, if set, makes this a request for a new run, which is refused if ID is in use. A repeat with the
	// same key finds the run that the first request has created, and changes nothing.
	Key string
	// ID, if empty, is made from the goal and the key.
	ID   run.ID
	Goal string
	// Plan or Workflow, if set, supplies the tasks, so that no planner runs.
	Plan     *File
	Workflow string
	// Base is the ref to start from, by default HEAD.
	Base        string
	Attachments []File
	// FromTicket says that Goal and TicketImages are a ticket's, as it is now. They may differ from those of an
	// existing run, since delivery passes the ticket's edits on.
	FromTicket   bool
	TicketImages []File
	// Parallel, if set, overrides the setting.
	Parallel                    int
	Confirm, AllowRed, PlanOnly bool
	// PersonAtHand says that a person is likely to answer the planner's questions soon. Confirm implies it.
	PersonAtHand bool
	// PullRequest is true if the run is to get a pull request. It then follows the remote's base branch.
	PullRequest bool
	// OnlyIfNeeded is set if no person asked to resume the run. The run is then resumed only if it has work to do,
	// and a run that only plans goes on only planning. See [run.Opened].
	OnlyIfNeeded bool
	// mustGoOn is set by [Host.GoOn].
	mustGoOn bool
}

// onlyResumes reports whether the request asks for nothing but that its run goes on as it is.
func (r Request) onlyResumes() bool {
	return reflect.DeepEqual(r, Request{ID: r.ID, OnlyIfNeeded: r.OnlyIfNeeded, mustGoOn: r.mustGoOn})
}

// File is a plan or an image that a user supplied. Error messages call it by Name.
type File struct {
	Name string
	Data []byte
}

var errNothingToDo = errors.New("there is nothing to do: give a goal or a plan")

func (r Request) validate() error {
	if r.Goal == "" && r.Plan == nil && r.ID == "" {
		return withHint(errNothingToDo, `, as "GOAL" or with --plan FILE, or else the --id of a run to resume`)
	}
	if err := plan.ID(r.ID).Validate(); r.ID != "" && err != nil {
		return withHint(fmt.Errorf("a run cannot have the id %q: an id %w", r.ID, err), "; choose another --id")
	}
	if len(r.Goal) > plan.MaxGoal {
		return plan.ErrLargeGoal
	}
	for _, file := range r.images() {
		if len(file.Data) > MaxAttachment {
			return fmt.Errorf("attach %s: it is larger than the limit of %d KiB", file.Name, MaxAttachment>>10)
		}
		if file.imageExtension() == "" {
			return fmt.Errorf("attach %s: it is not a PNG, JPEG, GIF or WebP image; put text in the goal", file.Name)
		}
	}
	return nil
}

func (r Request) images() []File { return slices.Concat(r.TicketImages, r.Attachments) }

// writtenPlan returns the plan of the request's file or workflow. It returns nil if the request has neither.
func (r Request) writtenPlan(e *engine.Engine) (*plan.Plan, error) {
	vocabulary := run.Rules{Roles: e.Roles.Rules(), Workflows: e.Workflows}.Vocabulary()
	vocabulary.Goal = r.Goal
	switch {
	case r.Workflow != "" && (r.Plan != nil || r.Goal == ""):
		return nil, errors.New("a workflow needs a goal, and no written plan: a plan names its workflow itself")
	case r.Workflow != "":
		p, err := plan.FromWorkflow(r.Workflow, r.Goal, vocabulary)
		return &p, err
	case r.Plan != nil:
		p, err := plan.Parse(r.Plan.Name, r.Plan.Data, vocabulary)
		return &p, err
	}
	return nil, nil
}

var idWord = regexp.MustCompile(`[a-z0-9]{1,12}`)

// newID makes an id from the goal's first words and a suffix, which is random unless there is a key.
func newID(goal, key string) run.ID {
	words := idWord.FindAllString(strings.ToLower(goal), 3)
	if len(words) == 0 {
		words = []string{"run"}
	}
	hash := sha256.Sum256([]byte(cmp.Or(key, rand.Text())))
	return run.ID(strings.Join(words, "-") + "-" + strings.ToLower(base32.StdEncoding.EncodeToString(hash[:])[:5]))
}

var imageTypes = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}

// Attachable reports whether the file is an image that a request may hold.
func (f File) Attachable() bool { return len(f.Data) <= MaxAttachment && f.imageExtension() != "" }

func (f File) imageExtension() string { return imageTypes[http.DetectContentType(f.Data)] }

// attach copies an image into the run's folder, so that the run can resume without the original.
func (f File) attach(files store.Files, number int) (name string, err error) {
	name = fmt.Sprintf("%d-%s%s", number, strings.TrimSuffix(filepath.Base(f.Name), filepath.Ext(f.Name)), f.imageExtension())
	return name, store.WriteFile(files.Attachment(name), f.Data)
}
