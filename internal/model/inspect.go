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

// modelInfo is what a server reports about a model. A zero field means unknown.
type modelInfo struct {
	name              string
	listed            bool
	window, maxOutput int64
	adaptiveThinking  bool
}

// Window returns the most tokens that a conversation may hold: the size that [Model.Inspect] found, or else
// a size that most models have.
func (m Model) Window() int64 { return cmp.Or(m.info.window, 128_000) }

// Confirmed reports whether the server told [Model.Inspect] that it has the model.
func (m Model) Confirmed() bool { return m.info.listed }

// Inspect asks the server about the model, which costs nothing, and returns a copy of m with what it
// learned. A server without a list of models is not an error. An error means that the model cannot work, and
// m is then returned unchanged.
func (m Model) Inspect(ctx context.Context) (Model, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	models, err := m.api.list(ctx)
	if err != nil || len(models) == 0 {
		return m, m.server.fatalListError(err)
	}
	name := m.info.name
	found, ok := find(name, models)
	if !ok {
		// The name may be an alias, which the server knows but does not list.
		if found, err = m.api.lookUp(ctx, name); err != nil || found.name == "" {
			return m, fmt.Errorf("%s has no model %q%s", m.server.host, name, suggestModels(name, models))
		}
	}
	found.name, found.listed = name, true
	m.info = found
	return m, nil
}

// fatalListError takes the error from listing the models. It returns an error if calls to the model would
// fail too, and otherwise nil.
func (s server) fatalListError(err error) error {
	if err == nil {
		return nil
	}
	callErr, answered := errors.AsType[*Error](err)
	_, unreachable := errors.AsType[net.Error](err)
	switch {
	case !answered && unreachable, answered && callErr.Kind == TimedOut:
		return fmt.Errorf("%w; start the server, or correct the agent's url", s.asError(err))
	case !answered, callErr.Kind != Denied, callErr.status == http.StatusNotFound, callErr.status == http.StatusMethodNotAllowed:
		return nil
	case strings.Contains(callErr.text, "Missing scopes"): // An OpenAI key may be allowed to call models but not to list them.
		return nil
	}
	return callErr
}

func find(name string, models []modelInfo) (modelInfo, bool) {
	// Ollama lists names with ":latest", and Gemini with "models/". OpenRouter does not list the variants
	// after a colon.
	base, _, _ := strings.Cut(name, ":")
	for _, spelling := range []string{name, name + ":latest", "models/" + name, base} {
		if i := slices.IndexFunc(models, func(c modelInfo) bool { return c.name == spelling }); i >= 0 {
			return models[i], true
		}
	}
	return modelInfo{}, false
}

// suggestModels suggests a similar name, or else lists the models that sort nearest to name.
func suggestModels(name string, models []modelInfo) string {
	const shown = 12
	var names []string
	for _, c := range models {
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
