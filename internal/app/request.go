package app

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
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
// changes to its written plan. A request for another goal, base or attachments gets [ErrOtherGoal].
type Request struct {
	// ID, if empty, is made from the goal.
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
}

// File is a plan or an image that a user supplied. Error messages call it by Name.
type File struct {
	Name string
	Data []byte
}

func (r Request) validate() error {
	if r.Goal == "" && r.Plan == nil && r.ID == "" {
		return errors.New(`there is nothing to do: give a "GOAL", a --plan FILE, or the --id of a run to resume`)
	}
	if err := plan.ID(r.ID).Validate(); r.ID != "" && err != nil {
		return fmt.Errorf("--id %q: an id %w", r.ID, err)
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
		return nil, errors.New(`--workflow needs a "GOAL", and no --plan: a plan names its workflow itself`)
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

// newID makes an id from the goal's first words and a random suffix.
func newID(goal string) run.ID {
	words := idWord.FindAllString(strings.ToLower(goal), 3)
	if len(words) == 0 {
		words = []string{"run"}
	}
	return run.ID(strings.Join(words, "-") + "-" + strings.ToLower(rand.Text()[:5]))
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
