// Package config reads and validates symphony.yaml.
package config

import (
	"slices"

	"github.com/symphony/symphony/internal/document"
	"github.com/symphony/symphony/internal/glob"
)

// FileName is the settings file at the root of the user's checkout.
const FileName = "symphony.yaml"

// DefaultAgent is the agent of every role that names no other.
const DefaultAgent = "default"

// Settings is symphony.yaml with its defaults filled in. For Setup, Gates and
// Regenerate, nil means "find them in the repository" and empty means "none".
type Settings struct {
	Agents     map[string]Agent     `json:"agents"`
	Roles      map[string]Role      `json:"roles"`
	Tools      map[string]Tool      `json:"tools"`
	MCPServers map[string]MCPServer `json:"mcpServers"`
	Setup      []string             `json:"setup"`
	Env        []string             `json:"env"`
	Copy       glob.Set             `json:"copy"`
	Gates      []Gate               `json:"gates"`
	LandOn     LandOn               `json:"landOn"`
	Review     Review               `json:"review"`
	Rules      Rules                `json:"rules" empty:"refused"`
	Checks     Checks               `json:"checks"`
	// Contracts are files whose interfaces others build on. OpenAPI files always are.
	Contracts glob.Set `json:"contracts"`
	Arbiter   Arbiter  `json:"arbiter"`
	// BriefTokens limits the size of the brief that an agent is given.
	BriefTokens   int               `json:"briefTokens"`
	Memory        Memory            `json:"memory"`
	Guarded       glob.Set          `json:"guarded" empty:"refused"`
	Protected     glob.Set          `json:"protected" empty:"refused"`
	Shared        glob.Set          `json:"shared"`
	Regenerate    map[string]string `json:"regenerate"`
	Parallel      int               `json:"parallel"`
	ParallelGates int               `json:"parallelGates"`
	Speculate     bool              `json:"speculate"`
	Timeout       document.Duration `json:"timeout"`
	Budget        Budget            `json:"budget" empty:"refused"`
	DailyBudget   DailyBudget       `json:"dailyBudget" empty:"refused"`
	Notify        Notify            `json:"notify"`
	Sandbox       Sandbox           `json:"sandbox"`
	Workers       Workers           `json:"workers"`
	Delivery

	// Text is the file as it was read.
	Text   string `json:"-"`
	source document.Position
}

// Agent says how to reach one agent. Exactly one of Use, ACP, A2A, Command and Model is set, where Model
// alone selects the built-in agent. As an exception, Model may be set with Use, and then picks that
// program's model.
type Agent struct {
	Use     string   `json:"use"`
	ACP     []string `json:"acp"`
	Command string   `json:"command"`
	Model   string   `json:"model"`
	URL     string   `json:"url"`
	Env     []string `json:"env"`
	Price   *Price   `json:"price" empty:"refused"`
	// Fallback names the agent that takes this agent's turns while its provider does not answer.
	Fallback string `json:"fallback"`
	// A2A is the address of a remote agent or of its agent card. Headers are sent with each request to that
	// agent. In a header's value, $NAME expands to that environment variable.
	A2A     string            `json:"a2a"`
	Headers map[string]string `json:"headers"`
	// State lists the paths where the agent keeps its login and sessions. The sandbox lets the agent change
	// them.
	State []string `json:"state"`
	// Silence ends an attempt in which the agent says nothing for this long.
	// Zero means the default of the agent's kind.
	Silence document.Duration `json:"silence"`
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// Role adds a role. If a built-in role has the same name, the fields that are set override that role's.
type Role struct {
	Agent string `json:"agent"`
	// LastAgent takes a task's last attempt.
	LastAgent string   `json:"lastAgent"`
	Paths     glob.Set `json:"paths" empty:"refused"`
	GoodAt    string   `json:"goodAt" empty:"ok"`
	Prompt    string   `json:"prompt" empty:"ok"`
	Tools     []string `json:"tools" empty:"refused"`
	ReadOnly  *bool    `json:"readOnly"`
	// Subscribe lists topics whose publication starts a task for this role.
	Subscribe []string `json:"subscribe"`
	// Labels are the labels that a worker needs in order to run the role's agent.
	Labels []string `json:"labels"`
}

// Tool is a command that agents may call. It gets the call's arguments as JSON
// on standard input, and answers on standard output.
type Tool struct {
	Description string `json:"description" empty:"ok"`
	Run         string `json:"run"`
	// Params maps each argument's name to its description.
	Params map[string]string `json:"params"`
	Env    []string          `json:"env"`
	// Idempotent makes calls with the same key take effect only once, even across attempts.
	Idempotent bool `json:"idempotent"`
	// Approval makes each call wait for a person.
	Approval bool `json:"approval"`
	// Unconfined runs the tool outside the sandbox, with the user's rights.
	Unconfined bool `json:"unconfined"`
}

// Privileged reports whether the tool has credentials or rights that the calling agent lacks. Such a tool
// must not run the agent's code.
func (t Tool) Privileged() bool { return len(t.Env) > 0 || t.Unconfined }

// Credentials returns the names of the variables that are given to tools, MCP servers or afterMerge, and not to every command.
func (s Settings) Credentials() []string {
	names := slices.Clone(s.GitHub.AfterMerge.Env)
	for _, t := range s.Tools {
		names = append(names, t.Env...)
	}
	for _, server := range s.MCPServers {
		names = append(names, server.Env...)
		for _, value := range server.Headers {
			for _, variable := range variableUse.FindAllStringSubmatch(value, -1) {
				names = append(names, variable[1])
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(s.Env, name) })
}

// MCPServer is a server of the user's whose tools agents may call.
type MCPServer struct {
	Command []string `json:"command"`
	URL     string   `json:"url"`
	Env     []string `json:"env"`
	// Headers are sent with each request to URL. In a value, $NAME expands to that environment variable.
	Headers map[string]string `json:"headers"`
	// Idempotent and Approval list the server's tools that behave as if [Tool.Idempotent] or [Tool.Approval]
	// were set.
	Idempotent []string `json:"idempotent" empty:"refused"`
	Approval   []string `json:"approval" empty:"refused"`
}

// Gate is a command that every commit on the run's branch must pass.
type Gate struct {
	Name string `json:"name" empty:"ok"`
	Run  string `json:"run"`
	// Inputs, if set, are all the files that the gate's result depends on.
	Inputs glob.Set `json:"inputs,omitempty"`
	// Rewrites are the tracked files that the gate may change. They are restored afterwards.
	Rewrites glob.Set `json:"rewrites,omitempty"`
	// Exclusive gates never run at the same time as each other.
	Exclusive bool `json:"exclusive"`
	// Labels are the labels that a worker needs in order to run this gate. The same labels are then needed
	// for all gates.
	Labels []string `json:"labels,omitempty"`
}

// LandOn says whether a commit must pass the full gates before it lands, or only the part that it affects.
type LandOn string

// The values of LandOn.
const (
	LandOnFull     LandOn = "full"
	LandOnAffected LandOn = "affected"
)

// Review names the roles that review each task, and the whole run.
// In the file, false stands for none of either and true for the default.
type Review struct {
	Task  []string `json:"task"`
	Final []string `json:"final"`
}

// Arbiter says how often the changes of working agents are compared, and what happens when they clash.
type Arbiter struct {
	Every document.Duration `json:"every"`
	// OnClash is "auto", "mail", "pause" or "ask".
	OnClash string `json:"onClash"`
	// OnStale says what happens to a working agent when something that it has read changes: "tell" or
	// "pause".
	OnStale string `json:"onStale"`
}

// Memory configures the search of what earlier runs learned.
type Memory struct {
	// Embeddings, if set, adds semantic search to keyword search.
	Embeddings *Embeddings `json:"embeddings"`
}

// Embeddings is a model on an OpenAI-compatible server.
type Embeddings struct {
	Model string `json:"model"`
	URL   string `json:"url"`
	// Env names OPENAI_API_KEY if the key may go to URL.
	Env []string `json:"env"`
}

// Budget limits what a run may spend. A USD of zero sets no limit on money.
type Budget struct {
	Tokens int64             `json:"tokens"`
	USD    float64           `json:"usd"`
	Time   document.Duration `json:"time"`
}

// DailyBudget limits what `symphony serve` lets all runs spend in a day. Zero sets no limit.
type DailyBudget struct {
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd"`
}
