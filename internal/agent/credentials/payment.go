package credentials

import (
	"cmp"
	"slices"

	"github.com/symphony/symphony/internal/model/apikey"
)

const paidByOwnSettings = "paid for as its own settings say"

// key is an API key, or a token that serves as one.
type key struct {
	// variable is the environment variable in which the program expects the key.
	variable string
	// description names the key in messages to the user.
	description string
	source      apikey.Source
}

// keyIn returns the key in the first of the variables that has a value in env, or nil.
func keyIn(env []string, variables ...string) *key {
	names := namesSetIn(env, variables)
	if len(names) == 0 {
		return nil
	}
	return &key{names[0], "the API key in " + names[0], apikey.Fixed(getenv(env, names[0]))}
}

// storedKey returns a key that was found in one of the program's files, or nil if value is empty.
func storedKey(variable, about, value string) *key {
	if value == "" {
		return nil
	}
	return &key{variable, about, apikey.Fixed(value)}
}

// paymentOptions are the ways in which a user could pay one model provider.
type paymentOptions struct {
	// vendor is the address of the provider's own server. server is the address in the user's variables or
	// the program's settings, if any.
	vendor, server string
	// url is the agent's `url` setting, if any.
	url string
	// named is a key in the user's environment that the agent's `env` names. exported is any key in that
	// environment.
	named, exported *key
	// stored is a key that the user has given to the program itself.
	stored *key
	// login describes the program's subscription, if it has one.
	login string
}

// payment is the way in which a turn pays. If it has neither a key nor a login, the server is sent no
// credentials.
type payment struct {
	server string
	key    *key
	login  bool
	// thirdParty is set if the user's keys and logins do not belong to the server.
	thirdParty bool
	payer      string
}

// paymentOptions returns the options that come from the user's environment. variables are those that may
// hold a key.
func (g *Grant) paymentOptions(vendor, server string, variables ...string) paymentOptions {
	named := slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return !slices.Contains(g.agentVariables, name) })
	return paymentOptions{vendor: vendor, server: server, url: g.cfg.URL, named: keyIn(g.environ, named...), exported: keyIn(g.environ, variables...)}
}

// choose picks a named key, or else a stored key, a login, or an exported key. A third-party server gets
// only a named key. An exported key comes last, because using it would bill work that a subscription covers.
func (m paymentOptions) choose() payment {
	p := payment{server: cmp.Or(m.url, m.server, m.vendor), payer: paidByOwnSettings}
	p.thirdParty = m.url != "" && !apikey.SameServer(m.url, m.vendor) && !apikey.SameServer(m.url, m.server)
	switch {
	case m.named != nil:
		p.key, p.payer = m.named, "paid for by "+m.named.description
		return p
	case p.thirdParty:
		p.payer = "sent no key, since its `url` is not its vendor's"
	case m.stored != nil:
		p.key, p.payer = m.stored, "paid for by "+m.stored.description
	case m.login != "":
		p.login, p.payer = true, "paid for by "+m.login
	case m.exported != nil:
		p.key, p.payer = m.exported, "paid for by "+m.exported.description+", since it has no login"
		return p
	}
	if m.exported != nil {
		p.payer += "; " + m.exported.variable + " is not passed on unless the agent's `env` names it"
	}
	return p
}

// missing reports whether the server needs a key or a login, and the user has neither.
func (p payment) missing() bool { return p.key == nil && !p.login && !p.thirdParty }

// upstream returns the proxy's target for a payment that does not use a login. Programs refuse to start
// without a key, so a proxy and a stand-in key are used even if the server is sent no key.
func (p payment) upstream() apikey.Upstream {
	if p.key == nil {
		return apikey.Upstream{URL: p.server, Key: apikey.Fixed("")}
	}
	return apikey.Upstream{URL: p.server, Key: p.key.source}
}
