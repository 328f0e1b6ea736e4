package credentials

import (
	"cmp"
	"slices"

	"github.com/symphony/symphony/internal/model/apikey"
)

const ownSettings = "paid for as its own settings say"

// key is an API key, or a token that serves as one.
type key struct {
	// variable is where the program expects it.
	variable string
	// about names it for the user.
	about  string
	source apikey.Source
}

// keyIn returns the key in the first of the variables that has a value in env, or nil.
func keyIn(env []string, variables ...string) *key {
	names := exported(env, variables)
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

// means are the ways in which a user could pay for one provider.
type means struct {
	// vendor is the provider's own server, and server the one in the user's variables or the program's settings, if any.
	vendor, server string
	// url is the agent's, if it has one.
	url string
	// named is an exported key that the agent's `env` names, and exported any exported key.
	named, exported *key
	// stored is a key that the user has given to the program itself.
	stored *key
	// login describes the program's subscription, if it has one.
	login string
}

// payment is how a turn pays. With neither a key nor a login, nothing is sent.
type payment struct {
	server string
	key    *key
	login  bool
	// foreign says that the server is not one to which the user's keys and logins belong.
	foreign bool
	payer   string
}

// means returns the ways to pay that the user's variables give.
func (g *Grant) means(vendor, server string, variables ...string) means {
	named := slices.DeleteFunc(slices.Clone(variables), func(name string) bool { return !slices.Contains(g.named, name) })
	return means{vendor: vendor, server: server, url: g.cfg.URL, named: keyIn(g.environ, named...), exported: keyIn(g.environ, variables...)}
}

// choose decides who pays. Only a named key goes to a foreign server. A key that
// is merely exported comes last, since it would bill what a subscription covers.
func (m means) choose() payment {
	p := payment{server: cmp.Or(m.url, m.server, m.vendor), payer: ownSettings}
	p.foreign = m.url != "" && !apikey.SameServer(m.url, m.vendor) && !apikey.SameServer(m.url, m.server)
	switch {
	case m.named != nil:
		p.key, p.payer = m.named, "paid for by "+m.named.about
		return p
	case p.foreign:
		p.payer = "sent no key, since its `url` is not its vendor's"
	case m.stored != nil:
		p.key, p.payer = m.stored, "paid for by "+m.stored.about
	case m.login != "":
		p.login, p.payer = true, "paid for by "+m.login
	case m.exported != nil:
		p.key, p.payer = m.exported, "paid for by "+m.exported.about+", since it has no login"
		return p
	}
	if m.exported != nil {
		p.payer += "; " + m.exported.variable + " is not passed on unless the agent's `env` names it"
	}
	return p
}

// none reports whether the user has no way to pay a server that will ask for one.
func (p payment) none() bool { return p.key == nil && !p.login && !p.foreign }

// upstream is where a proxy sends the requests of a payment that is not by login.
// A program does not start without a key, so it gets a stand-in for a server that is sent none, too.
func (p payment) upstream() apikey.Upstream {
	if p.key == nil {
		return apikey.Upstream{URL: p.server, Key: apikey.Fixed("")}
	}
	return apikey.Upstream{URL: p.server, Key: p.key.source}
}
