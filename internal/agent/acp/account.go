package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// errSignedOut is from a program that is sure to have no way of its own to pay.
var errSignedOut = errors.New("it is not signed in")

// account is who pays for a program's turns.
type account struct {
	// env is what the program gets from the user's environment.
	env []string
	// withheld names the keys that it must not see, from wherever they come.
	withheld []string
	payer    string
}

// findAccount asks the program about its login, once.
func (p *program) findAccount(ctx context.Context) (account, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.account != nil {
		return *p.account, nil
	}
	given := proc.Named(p.environ, p.cfg.Env...)
	if p.settings != nil {
		given = append(given, proc.Named(p.environ, p.settings(p.environ)...)...)
	}
	// A key that the agent's `env` names pays whatever the login is, so there is nothing to ask.
	var login string
	if p.login != nil && len(present(proc.Named(p.environ, p.cfg.Env...), p.keys)) == 0 {
		var err error
		login, err = p.login(ctx, p.binary, proc.Place{Dir: "/", Env: proc.Allowed(p.environ)}.With(given...))
		switch signedOut := errors.Is(err, errSignedOut); {
		case signedOut && len(present(p.environ, p.keys)) == 0:
			return account{}, fmt.Errorf("%w: %s", err, p.signIn)
		case err != nil && !signedOut:
			return account{}, err
		}
	}
	found := chooseAccount(p.keys, p.environ, given, login)
	p.account = &found
	return found, nil
}

// chooseAccount keeps a key that is merely exported from a program that has a
// login. The program would prefer the key, and bill what a subscription covers.
// The variables in given reach the program in any case.
func chooseAccount(keys, environ, given []string, login string) account {
	exported, named := present(environ, keys), present(given, keys)
	byKey := func(names []string) string { return "paid for by the API key in " + strings.Join(names, " or ") }
	a := account{env: given, withheld: slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(named, key) })}
	switch {
	case login != "":
		a.payer = "paid for by " + login
		if idle := present(environ, a.withheld); len(idle) > 0 {
			a.payer += "; " + idle[0] + " is not passed on unless the agent's `env` names it"
		}
	case len(named) > 0:
		a.payer = byKey(named)
	case len(exported) > 0:
		a = account{env: slices.Concat(given, proc.Named(environ, exported...)), payer: byKey(exported) + ", since it has no login"}
	default:
		a.payer = "paid for as its own settings say"
	}
	return a
}

// enter returns the place with this account's variables, and without the keys withheld.
func (a account) enter(place proc.Place) proc.Place {
	place = place.With(a.env...)
	place.Env = slices.DeleteFunc(place.Env, func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(a.withheld, name)
	})
	return place
}

// present returns those of the names that have a value in env.
func present(env, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		value, _ := proc.LookupEnv(name, env)
		return value == ""
	})
}

// ask runs a program for its answer, whatever its exit status. It returns
// standard output, and then both streams.
func ask(ctx context.Context, place proc.Place, args ...string) (answer, said string, err error) {
	var stdout, stderr strings.Builder
	exit, err := proc.Run(ctx, proc.Command{Place: place, Args: args, Stdout: &stdout, Stderr: &stderr, Timeout: startupLimit})
	if err == nil && exit.Code < 0 {
		err = fmt.Errorf("`%s`: %s", strings.Join(args, " "), exit)
	}
	return stdout.String(), stdout.String() + stderr.String(), err
}
