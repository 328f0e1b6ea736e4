package git

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// identity is the author or the committer of a commit.
type identity struct{ name, email string }

// symphonyIdentity is the author of scratch commits, and the default for a user with no name or email.
var symphonyIdentity = identity{"Symphony", "symphony@localhost"}

// withDefaults fills the empty fields of id from other.
func (id identity) withDefaults(other identity) identity {
	return identity{cmp.Or(id.name, other.name), cmp.Or(id.email, other.email)}
}

// configuredIdentity returns the identity for the role "author" or "committer". It looks where git does, but
// does not guess from the login and host names.
func (r *Repo) configuredIdentity(role string) identity {
	env := func(name string) string {
		value, _ := proc.LookupEnv(strings.ToUpper(name), r.git.place.Env)
		return value
	}
	return identity{
		cmp.Or(env("git_"+role+"_name"), r.config[role+".name"], r.config["user.name"]),
		cmp.Or(env("git_"+role+"_email"), r.config[role+".email"], r.config["user.email"], env("email")),
	}
}

func (r *Repo) author() identity {
	return r.configuredIdentity("author").withDefaults(symphonyIdentity)
}

// Author returns "Name <email>" as [Repo.Commit] will record it. fallback is true if the user has not set
// both, so that Symphony's own name or email is used.
func (r *Repo) Author() (who string, fallback bool) {
	id := r.author()
	return fmt.Sprintf("%s <%s>", id.name, id.email), id != r.configuredIdentity("author")
}

func (c command) withIdentity(author, committer identity) command {
	return c.env("GIT_AUTHOR_NAME="+author.name, "GIT_AUTHOR_EMAIL="+author.email,
		"GIT_COMMITTER_NAME="+committer.name, "GIT_COMMITTER_EMAIL="+committer.email)
}
