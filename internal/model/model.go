// Package model calls language models: Anthropic's, OpenAI's, and those of any server that implements either
// API. It hides the differences between the APIs, retries temporary failures, and classifies errors. The
// built-in agent uses [Model.Ask], and package memory uses [Model.Embed].
//
// This is the only package that imports the providers' SDKs, which are slow to compile. The SDKs are given
// every setting explicitly, and read no environment variable, profile or file.
package model

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/model/apikey"
	"github.com/symphony/symphony/internal/proc"
)

// The variables that hold the providers' keys.
const (
	AnthropicKey = "ANTHROPIC_API_KEY"
	OpenAIKey    = "OPENAI_API_KEY"
)

// Config says how to reach a model.
type Config struct {
	// Model is anthropic/NAME or openai/NAME.
	Model string
	// URL is the server, if it is not the provider's own.
	URL string
	// Environ is the environment that holds the key. Only the provider's own server requires a key.
	Environ []string
	// NamedEnv lists the variables under `env` in the settings. A third-party server gets the key only if its
	// variable is listed.
	NamedEnv []string
	// Silence ends a call in which the server sends nothing for this long. Zero means ten minutes, because a
	// local model may take several minutes to read a long prompt.
	Silence time.Duration
}

// Model is one model on one server. Its methods are safe for concurrent use.
type Model struct {
	server server
	api    api
	info   modelInfo
}

// api is one wire format.
type api interface {
	// reply streams one reply, and writes its text to text. It returns the reported usage even with an error.
	reply(ctx context.Context, info modelInfo, req Request, text io.Writer) (Reply, error)
	list(ctx context.Context) ([]modelInfo, error)
	lookUp(ctx context.Context, name string) (modelInfo, error)
}

// New returns the model that cfg names. It makes no call.
func New(cfg Config) (Model, error) {
	providerName, name, _ := strings.Cut(cfg.Model, "/")
	p, known := providers[providerName]
	if !known || name == "" {
		return Model{}, fmt.Errorf("write the model %q as anthropic/NAME, or as openai/NAME for any OpenAI-compatible server", cfg.Model)
	}
	address, err := url.Parse(cmp.Or(cfg.URL, p.vendor.URL))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return Model{}, fmt.Errorf("the url of the model %q must begin with http:// or https://, and name a host", cfg.Model)
	}
	address.Path = strings.TrimRight(address.Path, "/")
	key, _ := proc.LookupEnv(p.keyName, cfg.Environ)
	s := server{
		host: address.Host, official: apikey.SameServer(address.String(), p.vendor.URL),
		keyName: p.keyName, key: strings.TrimSpace(key),
		silence: cmp.Or(cfg.Silence, 10*time.Minute),
	}
	if s.key != "" && !p.vendor.TrustsServer(address.String(), cfg.Environ) && !slices.Contains(cfg.NamedEnv, p.keyName) {
		s.key, s.withheld = "", true
	}
	return Model{server: s, api: p.connect(*address, s), info: modelInfo{name: name}}, nil
}

var providers = map[string]struct {
	vendor  apikey.Vendor
	keyName string
	connect func(address url.URL, s server) api
}{
	"anthropic": {apikey.Anthropic, AnthropicKey, connectAnthropic},
	"openai":    {apikey.OpenAI, OpenAIKey, connectOpenAI},
}

// String names the model and its server.
func (m Model) String() string {
	return fmt.Sprintf("%s at %s", m.info.name, m.server.host)
}

// Payer says who pays for the model's work.
func (m Model) Payer() string {
	if m.server.withheld {
		return "sent no key, since " + m.server.withheldReason()
	}
	if m.server.key == "" {
		return "sent no key, since " + m.server.keyName + " is not set"
	}
	return "paid for by the owner of " + m.server.keyName
}
