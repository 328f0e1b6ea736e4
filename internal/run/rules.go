package run

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/config/gatespec"
	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// Rules are the settings that decisions depend on. They enter the log each
// time the run is opened.
type Rules struct {
	Parallel      int             `json:"parallel"`
	ParallelGates int             `json:"parallelGates"`
	Budget        Budget          `json:"budget"`
	Roles         map[string]Role `json:"roles"`
	// ParallelAsked is true if Parallel comes from a request, and not from the settings.
	ParallelAsked bool `json:"parallelAsked,omitempty"`
	// Hosted is true if the run asks the allocator of `symphony serve` for a slot before each agent starts.
	Hosted bool `json:"hosted,omitempty"`
	// PersonAtHand is true if a person is likely to answer a question soon.
	PersonAtHand bool `json:"personAtHand,omitempty"`
	// BaseRef is the full name of the branch that the run is based on. It is empty if the base is no branch.
	BaseRef string `json:"baseRef,omitempty"`
	// TypicalDuration is how long each role's tasks took in earlier runs. It is used for a task that has no estimate.
	TypicalDuration map[string]document.Duration `json:"usual,omitempty"`
	// Fallbacks maps an agent to the agent that takes its turns while it is paused or waits for a person.
	Fallbacks map[string]string `json:"fallbacks,omitempty"`
	// Unmetered names the agents that need not report what they spend.
	Unmetered []string `json:"unmetered,omitempty"`
	// Toolchain comes from the settings. The Find fields mark the parts that the settings leave out, which
	// are found in the repository.
	Toolchain      gatespec.Toolchain `json:"toolchain"`
	FindSetup      bool               `json:"findSetup,omitempty"`
	FindGates      bool               `json:"findGates,omitempty"`
	FindRegenerate bool               `json:"findRegenerate,omitempty"`
	// BaseFirst keeps agents from starting until the gates have run on the base.
	BaseFirst bool `json:"baseFirst,omitempty"`
	// LandOnAffected lets a commit land once the gates pass for the packages that it affects.
	LandOnAffected bool `json:"landOnAffected,omitempty"`
	// Speculate lets tasks start on work that has not landed, and lets gates and reviews run at the same time.
	Speculate bool `json:"speculate,omitempty"`
	// TaskReviewers and FinalReviewers are roles.
	TaskReviewers  []string `json:"taskReviewers,omitempty"`
	FinalReviewers []string `json:"finalReviewers,omitempty"`
	Guarded        glob.Set `json:"guarded,omitempty"`
	Shared         glob.Set `json:"shared,omitempty"`
	// OnClash, if set, is the remedy for every clash.
	OnClash Remedy `json:"onClash,omitempty"`
	// PauseStale stops an agent when its read set changes, instead of only warning it.
	PauseStale bool                     `json:"pauseStale,omitempty"`
	Workflows  map[string]plan.Workflow `json:"workflows,omitempty"`
	// Sandbox is a digest of the sandbox's settings.
	Sandbox string `json:"sandbox,omitempty"`
}

// Role is what the rules know of a role.
type Role struct {
	plan.Role
	Agent string `json:"agent"`
	// LastAgent, if set, takes a task's last attempt.
	LastAgent string   `json:"lastAgent,omitempty"`
	Subscribe []string `json:"subscribe,omitempty"`
	// OutsideTools are those of its tools that the user has defined, or that come from an MCP server.
	OutsideTools []string `json:"outsideTools,omitempty"`
}

// hasOutsideTools reports whether a task in this role may call a tool that acts outside the run. If taskTools is nil,
// the task has all of the role's tools. The tools of an MCP server are named "server.tool".
func (r Role) hasOutsideTools(taskTools []string) bool {
	return slices.ContainsFunc(r.OutsideTools, func(outside string) bool {
		return taskTools == nil || slices.ContainsFunc(taskTools, func(tool string) bool {
			return strings.HasPrefix(tool+".", outside+".") || strings.HasPrefix(outside, tool+".")
		})
	})
}

// The rules use these roles by name.
const (
	PlannerRole    = "planner"
	JudgeRole      = "judge"
	TestRole       = "test"
	DependencyRole = "dependency"
)

// Budget limits a run. A USD of zero sets no limit on money.
type Budget struct {
	Usage
	Time document.Duration `json:"time"`
}

// Vocabulary returns what a plan under these rules may refer to.
func (r Rules) Vocabulary() plan.Vocabulary {
	roles := make(map[string]plan.Role, len(r.Roles))
	for name, role := range r.Roles {
		roles[name] = role.Role
	}
	return plan.Vocabulary{Roles: roles, Workflows: r.Workflows}
}

// ExpectedDuration returns how long a task is expected to take.
func (r Rules) ExpectedDuration(t plan.Task) time.Duration {
	t.Estimate = cmp.Or(t.Estimate, r.TypicalDuration[t.Role])
	return t.ExpectedDuration()
}
