package config

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
	"github.com/symphony/symphony/internal/plan"
)

// Delivery holds the settings for what starts runs (tickets, triggers and schedules) and for their pull
// requests.
type Delivery struct {
	GitHub    GitHub     `json:"github"`
	Linear    Linear     `json:"linear"`
	Schedules []Schedule `json:"schedules"`
}

// Writers is an entry of [Tracker.Allow] that stands for everyone with write access.
const Writers = "@writers"

// Tracker holds the settings that GitHub issues and Linear issues share.
type Tracker struct {
	URL string `json:"url"`
	// Label is the label that starts a run when it is put on a ticket.
	Label string `json:"label"`
	// Allow lists who may start and steer runs.
	Allow  []string          `json:"allow" empty:"refused"`
	Poll   document.Duration `json:"poll"`
	States States            `json:"states"`
	// Configured is set if the settings file has this tracker's section.
	Configured bool `json:"-"`
}

// States are the names of a ticket's states. A state with an empty name is not used.
type States struct {
	InProgress string `json:"inProgress"`
	InReview   string `json:"inReview"`
	Done       string `json:"done"`
}

// Linear is the team whose issues start runs.
type Linear struct {
	Tracker
	Team string `json:"team"`
}

// GitHub is the repository whose issues start runs, and that gets the pull requests.
type GitHub struct {
	Tracker
	// Repo, Remote and Base are detected if they are left out.
	Repo   string `json:"repo"`
	Remote string `json:"remote"`
	Base   string `json:"base"`
	// Branch is a template for the name of the remote branch.
	Branch string `json:"branch"`
	// Rounds limits how many times feedback is turned into tasks. After that, a person is told.
	Rounds int `json:"rounds"`
	// AutoMerge, if set, is "merge", "squash" or "rebase".
	AutoMerge  string     `json:"autoMerge"`
	AfterMerge AfterMerge `json:"afterMerge"`
	Triggers   []Trigger  `json:"triggers"`
	// URLConfigured is set if the settings file gives the API's address. Otherwise the address is derived
	// from the remote.
	URLConfigured bool `json:"-"`
}

// AfterMerge is a command to run on the merged commit. It runs in the sandbox, with the access that gates
// have plus the access that it lists.
type AfterMerge struct {
	Run     string   `json:"run" required:"true"`
	Env     []string `json:"env"`
	Network Network  `json:"network"`
	Read    []string `json:"read"`
	Write   []string `json:"write"`
	Sockets []string `json:"sockets"`
}

// FromShorthand reads an afterMerge that is written as its command alone.
func (a *AfterMerge) FromShorthand(text string) error {
	a.Run = text
	return nil
}

// RunTemplate is what a trigger or a schedule asks for.
type RunTemplate struct {
	Goal     string `json:"goal" required:"true"`
	Workflow string `json:"workflow"`
}

// The events that can fire a trigger.
const (
	OnPush          = "push"
	OnFailedCICheck = "failed-check"
)

// Trigger starts a run when something happens to a branch.
type Trigger struct {
	RunTemplate
	On string `json:"on" required:"true"`
	// Branch defaults to the base branch.
	Branch string `json:"branch"`
	// Paths limits a push trigger to some files. CICheck limits a failed-check trigger to one CI check.
	Paths   glob.Set `json:"paths" empty:"refused"`
	CICheck string   `json:"check"`
}

// Schedule starts a run at set times.
type Schedule struct {
	RunTemplate
	Cron string `json:"cron" required:"true"`
}

// Next returns the first scheduled time after now, or zero if there is none. Times are in UTC unless the
// expression begins with CRON_TZ=.
func (s Schedule) Next(now time.Time) time.Time {
	times, err := s.parse()
	if err != nil {
		return time.Time{}
	}
	return times.Next(now.UTC())
}

func (s Schedule) parse() (cron.Schedule, error) {
	text := strings.TrimSpace(s.Cron)
	if strings.Contains(text, "TZ=") {
		text += " " // The parser panics on a zone with no space after it.
	}
	return cron.ParseStandard(text)
}

// BranchFor fills in the template of the remote branch's name.
func (g GitHub) BranchFor(id, ticket, slug string) string {
	return strings.NewReplacer("{id}", id, "{ticket}", ticket, "{slug}", slug).Replace(g.Branch)
}

func defaultDelivery() Delivery {
	tracker := func(url string) Tracker {
		return Tracker{
			URL: url, Label: "symphony", Allow: []string{Writers}, Poll: document.Duration(2 * time.Minute),
			States: States{InProgress: "In Progress", InReview: "In Review", Done: "Done"},
		}
	}
	return Delivery{
		GitHub: GitHub{Tracker: tracker("https://api.github.com"), Branch: "symphony/{id}", Rounds: 5},
		Linear: Linear{Tracker: tracker("https://api.linear.app/graphql")},
	}
}

// DeliverySecrets are the variables that no agent or gate may be given. With SYMPHONY_TOKEN, an agent could speak
// to its own run as a person.
var DeliverySecrets = []string{
	"GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_WEBHOOK_SECRET", "LINEAR_API_KEY", "LINEAR_WEBHOOK_SECRET", "SYMPHONY_TOKEN",
}

var (
	repoName    = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)
	variableUse = regexp.MustCompile(`\$\{?(\w+)`)
)

func (v *validator) delivery() {
	v.github(v.source.At("github"))
	linear := v.source.At("linear")
	v.tracker(linear, v.Linear.Tracker)
	if v.source.Has("linear") && blank(v.Linear.Team) {
		v.Addf(linear, `"linear" needs a "team": its key, such as ENG`)
	}
	for i, s := range v.Schedules {
		at := v.source.At("schedules").Item(i)
		v.runTemplate(at, s.RunTemplate)
		if _, err := s.parse(); err != nil {
			v.Addf(at.At("cron"), `"cron": %v; write minute, hour, day, month and weekday, as in "0 6 * * 1"`, err)
		} else if s.Next(time.Now()).IsZero() {
			v.Addf(at.At("cron"), `"cron": no day fits %.60q`, s.Cron)
		}
	}
	v.noDeliverySecrets(v.source, v.Env)
	for _, name := range sortedKeys(v.Agents) {
		at, agent := v.source.At("agents", name), v.Agents[name]
		v.noDeliverySecrets(at, agent.Env)
		for _, header := range sortedKeys(agent.Headers) {
			for _, variable := range variableUse.FindAllStringSubmatch(agent.Headers[header], -1) {
				v.notDeliverySecret(at.At("headers", header), variable[1])
			}
		}
	}
}

func (v *validator) github(at document.Position) {
	g := v.GitHub
	v.tracker(at, g.Tracker)
	if g.Repo != "" && !repoName.MatchString(g.Repo) {
		v.Addf(at.At("repo"), `write "repo" as owner/name, not %.60q`, g.Repo)
	}
	if slices.ContainsFunc(strings.Split(g.BranchFor("x", "x", "x"), "/"), func(part string) bool { return plan.ID(part).Validate() != nil }) {
		v.Addf(at.At("branch"), `"branch" must be a branch's name, in which {id}, {ticket} and {slug} may stand; %.60q is not`, g.Branch)
	}
	if g.Rounds < 0 {
		v.Addf(at.At("rounds"), `"rounds" may not be negative`)
	}
	if methods := []string{"merge", "squash", "rebase"}; g.AutoMerge != "" && !slices.Contains(methods, g.AutoMerge) {
		v.Addf(at.At("autoMerge"), `unknown "autoMerge" %.60q%s`, g.AutoMerge, document.SuggestOrList(g.AutoMerge, methods))
	}
	v.afterMerge(at.At("afterMerge"), g.AfterMerge)
	for i, t := range g.Triggers {
		at := at.At("triggers").Item(i)
		v.runTemplate(at, t.RunTemplate)
		v.patterns(at, "paths", t.Paths)
		switch events := []string{OnPush, OnFailedCICheck}; {
		case !slices.Contains(events, t.On):
			v.Addf(at.At("on"), "unknown event %.60q%s", t.On, document.SuggestOrList(t.On, events))
		case t.On == OnPush && t.CICheck != "", t.On == OnFailedCICheck && len(t.Paths) > 0:
			v.Addf(at, `"paths" goes with %s, and "check" with %s`, OnPush, OnFailedCICheck)
		}
	}
}

func (v *validator) afterMerge(at document.Position, a AfterMerge) {
	v.env(at, a.Env)
	v.noDeliverySecrets(at, a.Env)
	v.sandboxPaths(at, "read", a.Read)
	v.sandboxPaths(at, "write", a.Write)
	v.sockets(at, a.Sockets)
	v.network(at, a.Network)
	if _, open := a.Network.Hosts(); open {
		v.Addf(at.At("network"), `"afterMerge" holds secrets, so list each host that it may reach`)
	}
}

func (v *validator) tracker(at document.Position, t Tracker) {
	v.url(at, t.URL)
	if blank(t.URL) || blank(t.Label) {
		v.Addf(at, `"url" and "label" may be left out, but not empty`)
	}
	if least := document.Duration(100 * time.Millisecond); t.Poll < least {
		v.Addf(at.At("poll"), `"poll" must be at least %v`, least)
	}
}

func (v *validator) runTemplate(at document.Position, e RunTemplate) {
	if at.Has("goal") && blank(e.Goal) {
		v.Addf(at.At("goal"), `"goal" is empty: say what is to be done`)
	}
	if len(e.Goal) > plan.MaxGoal {
		v.Addf(at.At("goal"), "%v", plan.ErrLargeGoal)
	}
}

func (v *validator) noDeliverySecrets(owner document.Position, names []string) {
	for i, name := range names {
		v.notDeliverySecret(owner.At("env").Item(i), name)
	}
}

func (v *validator) notDeliverySecret(at document.Position, name string) {
	if slices.Contains(DeliverySecrets, name) {
		v.Addf(at, "%s never reaches an agent or a gate: give them a token of their own, under another name", name)
	}
}
