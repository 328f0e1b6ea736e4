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

// Delivery is where runs come from, and where their branches go.
type Delivery struct {
	GitHub    GitHub     `json:"github"`
	Linear    Linear     `json:"linear"`
	Schedules []Schedule `json:"schedules"`
}

// Writers stands, in a list of who is allowed, for all who have write access.
const Writers = "@writers"

// Tracker is what GitHub's issues and Linear's have in common.
type Tracker struct {
	URL string `json:"url"`
	// Label asks for a run.
	Label string `json:"label"`
	// Allow lists who may start and steer runs.
	Allow  []string          `json:"allow"`
	Poll   document.Duration `json:"poll"`
	States States            `json:"states"`
	// Configured says that the settings have this section.
	Configured bool `json:"-"`
}

// States are the names of a ticket's states. An empty one is not used.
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
	// Repo, Remote and Base are found if they are left out.
	Repo   string `json:"repo"`
	Remote string `json:"remote"`
	Base   string `json:"base"`
	// Branch is a template for the name of the remote branch.
	Branch string `json:"branch"`
	// Rounds caps how often feedback becomes tasks before a person is told.
	Rounds int `json:"rounds"`
	// AutoMerge, if set, is "merge", "squash" or "rebase".
	AutoMerge  string     `json:"autoMerge"`
	AfterMerge AfterMerge `json:"afterMerge"`
	Triggers   []Trigger  `json:"triggers"`
	// URLConfigured says that the settings give the API's address. Otherwise it follows from the remote.
	URLConfigured bool `json:"-"`
}

// AfterMerge is a command to run on the merged commit. It is confined, and has what it lists beyond what gates have.
type AfterMerge struct {
	Run     string   `json:"run" required:"true"`
	Env     []string `json:"env"`
	Network Network  `json:"network"`
	Read    []string `json:"read"`
	Write   []string `json:"write"`
	Sockets []string `json:"sockets"`
}

// FromShorthand reads a command alone.
func (a *AfterMerge) FromShorthand(text string) error {
	a.Run = text
	return nil
}

// RunTemplate is what a trigger or a schedule asks for.
type RunTemplate struct {
	Goal     string `json:"goal" required:"true"`
	Workflow string `json:"workflow"`
}

// The events that a trigger can be on.
const (
	OnPush          = "push"
	OnFailedCICheck = "failed-check"
)

// Trigger starts a run when something happens to a branch.
type Trigger struct {
	RunTemplate
	On string `json:"on" required:"true"`
	// Branch is by default the base.
	Branch string `json:"branch"`
	// Paths narrows a push, and Check a failed check.
	Paths   glob.Set `json:"paths"`
	CICheck string   `json:"check"`
}

// Schedule starts a run at set times.
type Schedule struct {
	RunTemplate
	Cron string `json:"cron" required:"true"`
}

// Next returns the first time after now, or zero if there is none. Times are in
// UTC unless the expression begins with CRON_TZ=.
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

// DeliverySecrets are the variables that no agent or gate may be given.
var DeliverySecrets = []string{"GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_WEBHOOK_SECRET", "LINEAR_API_KEY", "LINEAR_WEBHOOK_SECRET"}

var (
	repoName    = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)
	variableUse = regexp.MustCompile(`\$\{?(\w+)`)
)

func (c *checker) delivery() {
	c.github(c.source.At("github"))
	linear := c.source.At("linear")
	c.tracker(linear, c.Linear.Tracker)
	if c.source.Has("linear") && blank(c.Linear.Team) {
		c.Addf(linear, `"linear" needs a "team": its key, such as ENG`)
	}
	for i, s := range c.Schedules {
		at := c.source.At("schedules").Item(i)
		c.runTemplate(at, s.RunTemplate)
		if _, err := s.parse(); err != nil {
			c.Addf(at.At("cron"), `"cron": %v; write minute, hour, day, month and weekday, as in "0 6 * * 1"`, err)
		} else if s.Next(time.Now()).IsZero() {
			c.Addf(at.At("cron"), `"cron": no day fits %.60q`, s.Cron)
		}
	}
	c.keepsSecrets(c.source, c.Env)
	for _, name := range sortedKeys(c.Agents) {
		at, agent := c.source.At("agents", name), c.Agents[name]
		c.keepsSecrets(at, agent.Env)
		for _, header := range sortedKeys(agent.Headers) {
			for _, variable := range variableUse.FindAllStringSubmatch(agent.Headers[header], -1) {
				c.keepsSecret(at.At("headers", header), variable[1])
			}
		}
	}
}

func (c *checker) github(at document.Position) {
	g := c.GitHub
	c.tracker(at, g.Tracker)
	if g.Repo != "" && !repoName.MatchString(g.Repo) {
		c.Addf(at.At("repo"), `write "repo" as owner/name, not %.60q`, g.Repo)
	}
	if slices.ContainsFunc(strings.Split(g.BranchFor("x", "x", "x"), "/"), func(part string) bool { return plan.ID(part).Validate() != nil }) {
		c.Addf(at.At("branch"), `"branch" must be a branch's name, in which {id}, {ticket} and {slug} may stand; %.60q is not`, g.Branch)
	}
	if g.Rounds < 0 {
		c.Addf(at.At("rounds"), `"rounds" may not be negative`)
	}
	if methods := []string{"merge", "squash", "rebase"}; g.AutoMerge != "" && !slices.Contains(methods, g.AutoMerge) {
		c.Addf(at.At("autoMerge"), `unknown "autoMerge" %.60q%s`, g.AutoMerge, document.SuggestOrList(g.AutoMerge, methods))
	}
	c.afterMerge(at.At("afterMerge"), g.AfterMerge)
	for i, t := range g.Triggers {
		at := at.At("triggers").Item(i)
		c.runTemplate(at, t.RunTemplate)
		c.patterns(at, "paths", t.Paths)
		switch events := []string{OnPush, OnFailedCICheck}; {
		case !slices.Contains(events, t.On):
			c.Addf(at.At("on"), "unknown event %.60q%s", t.On, document.SuggestOrList(t.On, events))
		case t.On == OnPush && t.CICheck != "", t.On == OnFailedCICheck && len(t.Paths) > 0:
			c.Addf(at, `"paths" goes with %s, and "check" with %s`, OnPush, OnFailedCICheck)
		}
	}
}

func (c *checker) afterMerge(at document.Position, a AfterMerge) {
	c.env(at, a.Env)
	c.keepsSecrets(at, a.Env)
	c.sandboxPaths(at, "read", a.Read)
	c.sandboxPaths(at, "write", a.Write)
	c.sockets(at, a.Sockets)
	c.network(at, a.Network)
	if _, open := a.Network.Hosts(); open {
		c.Addf(at.At("network"), `"afterMerge" holds secrets, so list each host that it may reach`)
	}
}

func (c *checker) tracker(at document.Position, t Tracker) {
	c.url(at, t.URL)
	if blank(t.URL) || blank(t.Label) {
		c.Addf(at, `"url" and "label" may be left out, but not empty`)
	}
	if least := document.Duration(100 * time.Millisecond); t.Poll < least {
		c.Addf(at.At("poll"), `"poll" must be at least %v`, least)
	}
}

func (c *checker) runTemplate(at document.Position, e RunTemplate) {
	if at.Has("goal") && blank(e.Goal) {
		c.Addf(at.At("goal"), `"goal" is empty: say what is to be done`)
	}
}

func (c *checker) keepsSecrets(owner document.Position, names []string) {
	for i, name := range names {
		c.keepsSecret(owner.At("env").Item(i), name)
	}
}

func (c *checker) keepsSecret(at document.Position, name string) {
	if slices.Contains(DeliverySecrets, name) {
		c.Addf(at, "%s never reaches an agent or a gate: give them a token of their own, under another name", name)
	}
}
