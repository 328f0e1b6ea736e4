package acp

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/symphony/symphony/internal/agent"
	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/run"
)

// tokens leaves out cache reads.
type tokens struct{ input, output int64 }

func (t tokens) plus(u tokens) tokens { return tokens{t.input + u.input, t.output + u.output} }
func (t tokens) sum() int64           { return t.input + t.output }

// bookmark is a run.Turn's Session: the session, and its totals so far, from
// which the next turn counts.
type bookmark struct {
	ID sdk.SessionId `json:"id"`
	// Folder is a digest of the workspace's path, which the log must not hold.
	Folder  string  `json:"folder"`
	USD     float64 `json:"usd,omitempty"`
	Context int64   `json:"context,omitempty"`
}

func folderOf(req agent.Request) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(req.Place.Dir)))
}

func parseBookmark(session string) (b bookmark) {
	_ = json.Unmarshal([]byte(session), &b) // another kind of agent's is as good as none
	return b
}

func (b bookmark) String() string {
	if b.ID == "" {
		return ""
	}
	data, _ := json.Marshal(b)
	return string(data)
}

// meter works out one turn's spend. Programs count tokens only as a prompt ends,
// so until then the growth of the context stands in: each token in it was paid for once.
type meter struct {
	price *config.Price
	// usdBefore, usd and context are totals of the whole session.
	usdBefore, usd float64
	context        int64

	counted tokens
	growth  int64
	// ledger, where the program has one, is its first and latest totals. It overrules the rest.
	ledger *[2]tokens
}

func (m *meter) continueFrom(b bookmark) {
	m.usdBefore, m.usd, m.context = b.USD, b.USD, b.Context
}

func (m *meter) update(u sdk.SessionUsageUpdate) {
	if u.Used > 0 {
		m.growth += max(u.Used-m.context, 0) // it shrinks when compacted
		m.context = u.Used
	}
	if u.Cost != nil && u.Cost.Currency == "USD" {
		m.total(u.Cost.Amount)
	}
}

func (m *meter) total(usd float64) {
	if usd <= 0 {
		return
	}
	if usd < m.usdBefore-1e-9 { // the program has started again from nothing
		m.usdBefore = 0
	}
	m.usd = usd
}

// settle replaces the estimate with the program's count of a prompt, if it gives one.
func (m *meter) settle(result sdk.PromptResponse) {
	spent := spentOn(result)
	if spent.sum() == 0 {
		spent.input = m.growth
	}
	m.counted, m.growth = m.counted.plus(spent), 0
}

func (m *meter) audit(totals tokens, usd float64) {
	if m.ledger == nil {
		m.ledger = &[2]tokens{totals}
	}
	m.ledger[1] = totals
	m.total(usd)
}

// usage is nil when nothing is known.
func (m *meter) usage() *run.Usage {
	spent := m.counted.plus(tokens{input: m.growth})
	if m.ledger != nil && m.ledger[1] != m.ledger[0] {
		spent = tokens{m.ledger[1].input - m.ledger[0].input, m.ledger[1].output - m.ledger[0].output}
	}
	usage := run.Usage{Tokens: spent.sum(), USD: m.usd - m.usdBefore}
	if usage.USD < 1e-9 {
		usage.USD = agent.Cost(m.price, spent.input, spent.output)
	}
	if usage == (run.Usage{}) {
		return nil
	}
	return &usage
}

func spentOn(result sdk.PromptResponse) tokens {
	var spent, byModel tokens
	if u := result.Usage; u != nil {
		spent = uncached(u.TotalTokens, u.InputTokens, u.OutputTokens, u.CachedReadTokens)
	}
	// Claude Code counts its subagents only here.
	var quota struct {
		Models []struct {
			Count struct {
				TotalTokens, OutputTokens int64
				CachedInputTokens         *int64
			} `json:"token_count"`
		} `json:"model_usage"`
	}
	_ = result.Meta.Get("quota", &quota) // most programs have none
	for _, model := range quota.Models {
		byModel = byModel.plus(uncached(model.Count.TotalTokens, 0, model.Count.OutputTokens, model.Count.CachedInputTokens))
	}
	if byModel.sum() > spent.sum() {
		return byModel
	}
	return spent
}

// uncached goes by the total where it can: some programs' input includes cache reads, and some not.
func uncached(total, input, output int64, cached *int64) tokens {
	if total > 0 {
		input = total - output
		if cached != nil {
			input -= *cached
		}
	}
	return tokens{max(input, 0), max(output, 0)}
}
