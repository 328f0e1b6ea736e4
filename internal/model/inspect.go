package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/document"
)

// card is what a server says of a model. Zero is unknown.
type card struct {
	name              string
	listed            bool
	window, maxOutput int64
	thinks            bool
}

// Window is the most tokens that a conversation may hold: what the server told
// [Model.Inspect], or else a size that most models have.
func (m Model) Window() int64 { return cmp.Or(m.card.window, 128_000) }

// Confirmed reports whether the server told [Model.Inspect] that it has the model.
func (m Model) Confirmed() bool { return m.card.listed }

// Inspect asks the server about the model, which costs nothing, and returns a
// copy that knows the answer. A server need not have one. An error means that
// the model cannot work, and comes with m as it was.
func (m Model) Inspect(ctx context.Context) (Model, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cards, err := m.api.list(ctx)
	if err != nil || len(cards) == 0 {
		return m, m.server.bars(err)
	}
	name := m.card.name
	found, ok := find(name, cards)
	if !ok {
		// An alias is known to the server, though it is not listed.
		if found, err = m.api.lookUp(ctx, name); err != nil || found.name == "" {
			return m, fmt.Errorf("%s has no model %q%s", m.server.host, name, advise(name, cards))
		}
	}
	found.name, found.listed = name, true
	m.card = found
	return m, nil
}

// bars returns the error of a request for the list of models, if it shows that
// calls would fail too.
func (s server) bars(err error) error {
	if err == nil {
		return nil
	}
	fault, answered := errors.AsType[*Error](err)
	_, unreachable := errors.AsType[net.Error](err)
	switch {
	case !answered && unreachable, answered && fault.Kind == TimedOut:
		return fmt.Errorf("%w; start the server, or correct the agent's url", s.explain(err))
	case !answered, fault.Kind != Denied, fault.status == http.StatusNotFound, fault.status == http.StatusMethodNotAllowed:
		return nil
	case strings.Contains(fault.text, "Missing scopes"): // a key of OpenAI's may be limited to calling models
		return nil
	}
	return fault
}

func find(name string, cards []card) (card, bool) {
	// Ollama lists a default tag and Gemini a prefix; OpenRouter leaves out variants.
	base, _, _ := strings.Cut(name, ":")
	for _, spelling := range []string{name, name + ":latest", "models/" + name, base} {
		if i := slices.IndexFunc(cards, func(c card) bool { return c.name == spelling }); i >= 0 {
			return cards[i], true
		}
	}
	return card{}, false
}

// advise names a close spelling, or else the models whose names begin most like name.
func advise(name string, cards []card) string {
	const shown = 12
	var names []string
	for _, c := range cards {
		names = append(names, c.name)
	}
	if suggestion := document.Suggest(name, names); suggestion != "" {
		return suggestion
	}
	slices.Sort(names)
	if len(names) <= shown {
		return fmt.Sprintf("; choose from %q", names)
	}
	place, _ := slices.BinarySearch(names, name)
	first := min(max(place-shown/2, 0), len(names)-shown)
	return fmt.Sprintf("; choose from its %d, such as %q", len(names), names[first:first+shown])
}
