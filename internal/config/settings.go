// Package config reads and checks symphony.yaml.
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
	Rules      Rules                `json:"rules"`
	Checks     Checks               `json:"checks"`
	// Contracts are files whose interfaces others build on. OpenAPI files always are.
	Contracts glob.Set `json:"contracts"`
	Arbiter   Arbiter  `json:"arbiter"`
	// BriefTokens bounds what one agent is told.
	BriefTokens   int               `json:"briefTokens"`
	Memory        Memory            `json:"memory"`
	Guarded       glob.Set          `json:"guarded"`
	Protected     glob.Set          `json:"protected"`
	Shared        glob.Set          `json:"shared"`
	Regenerate    map[string]string `json:"regenerate"`
	Parallel      int               `json:"parallel"`
	ParallelGates int               `json:"parallelGates"`
	Timeout       document.Duration `json:"timeout"`
	Budget        Budget            `json:"budget"`
	DailyBudget   DailyBudget       `json:"dailyBudget"`
	Notify        Notify            `json:"notify"`
	Sandbox       Sandbox           `json:"sandbox"`
	Workers       Workers           `json:"workers"`
	Delivery

	// Text is the file as it was read.
	Text   string `json:"-"`
	source document.Position
}

// Agent says how to reach one agent. It is of one kind: Use, ACP, A2A, Command, or
// Model alone for the built-in agent. Beside Use, Model picks that program's
// model.
type Agent struct {
	Use     string   `json:"use"`
	ACP     []string `json:"acp"`
	Command string   `json:"command"`
	Model   string   `json:"model"`
	URL     string   `json:"url"`
	Env     []string `json:"env"`
	Price   *Price   `json:"price"`
	// A2A is the address of a remote agent or of its card. Headers go with each
	// request to it. In a value, $NAME is that variable.
	A2A     string            `json:"a2a"`
	Headers map[string]string `json:"headers"`
	// State are the paths in which it keeps its login and sessions, which the sandbox lets it change.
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

// Role adds a role, or overrides those fields of a built-in one that it sets.
type Role struct {
	Agent string `json:"agent"`
	// LastAgent takes a task's last attempt.
	LastAgent string   `json:"lastAgent"`
	Paths     glob.Set `json:"paths"`
	GoodAt    string   `json:"goodAt"`
	Prompt    string   `json:"prompt"`
	Tools     []string `json:"tools"`
	ReadOnly  *bool    `json:"readOnly"`
	// Subscribe lists topics whose publication starts a task for this role.
	Subscribe []string `json:"subscribe"`
	// Labels are what a worker must offer to run its agent.
	Labels []string `json:"labels"`
}

// Tool is a command that agents may call. It gets the call's arguments as JSON
// on standard input, and answers on standard output.
type Tool struct {
	Description string `json:"description"`
	Run         string `json:"run"`
	// Params maps each argument's name to its description.
	Params map[string]string `json:"params"`
	Env    []string          `json:"env"`
	// Idempotent gives the tool one effect for each key, across attempts.
	Idempotent bool `json:"idempotent"`
	// Approval makes each call wait for a person.
	Approval bool `json:"approval"`
	// Unconfined runs it outside the sandbox, with the user's rights.
	Unconfined bool `json:"unconfined"`
}

// Privileged says that the tool has something that its caller lacks, so it must not run the caller's code.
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
	// Headers go with each request to URL. In a value, $NAME is that variable.
	Headers map[string]string `json:"headers"`
	// Idempotent and Approval name the server's tools that are marked so.
	Idempotent []string `json:"idempotent"`
	Approval   []string `json:"approval"`
}

// Gate is a command that every commit on the run's branch must pass.
type Gate struct {
	Name string `json:"name"`
	Run  string `json:"run"`
	// Inputs, if set, are all the files that the gate's result depends on.
	Inputs glob.Set `json:"inputs,omitempty"`
	// Rewrites are the tracked files that the gate may change. They are put back afterwards.
	Rewrites glob.Set `json:"rewrites,omitempty"`
	// Exclusive gates never run beside one another.
	Exclusive bool `json:"exclusive"`
	// Labels are what a worker must offer to run it, and so all gates.
	Labels []string `json:"labels,omitempty"`
}

// LandOn says how much of the gates a commit must pass before it lands.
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

// Arbiter says how the work of agents is compared while they work.
type Arbiter struct {
	Every document.Duration `json:"every"`
	// OnClash is "auto", "mail", "pause" or "ask".
	OnClash string `json:"onClash"`
	// OnStale is "tell" or "pause": what befalls a working agent when what it read changes.
	OnStale string `json:"onStale"`
}

// Memory says how what earlier runs learned is searched.
type Memory struct {
	// Embeddings, if set, adds search by meaning to search by words.
	Embeddings *Embeddings `json:"embeddings"`
}

// Embeddings is a model on an OpenAI-compatible server.
type Embeddings struct {
	Model string `json:"model"`
	URL   string `json:"url"`
	// Env names OPENAI_API_KEY if the key may go to URL.
	Env []string `json:"env"`
}

// Budget bounds a run. A USD of zero sets no bound on money.
type Budget struct {
	Tokens int64             `json:"tokens"`
	USD    float64           `json:"usd"`
	Time   document.Duration `json:"time"`
}

// DailyBudget bounds what `symphony serve` lets all runs spend in a day. Zero sets no bound.
type DailyBudget struct {
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd"`
}
