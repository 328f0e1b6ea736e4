package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/symphony/symphony/internal/proc/tooltest"
)

// inExample returns a user who has committed a copy of an example, and has these
// programs. Like newUser, it is nil outside the network namespace.
func inExample(t *testing.T, name string, programs ...string) *user {
	slow(t)
	tooltest.Need(t, programs...)
	u := newUser(t)
	if u != nil {
		u.check(os.CopyFS(u.repo, os.DirFS(filepath.Join("../../examples", name))))
		u.commit(nil)
	}
	return u
}

var loginGates = []string{"pnpm install --frozen-lockfile", "pnpm exec turbo run build test"}

func inLoginExample(t *testing.T) *user {
	return inExample(t, "login", "node", "pnpm", "turbo", "tsc")
}

func TestLoginExampleLandsSevenTasksThroughTurbo(t *testing.T) {
	u := inLoginExample(t)
	if u == nil {
		return
	}
	u.expect("the output", u.exits(0, "symphony", "run", "Implement user login", "--id", "r"),
		`plan: 7 tasks`, `^ users +db +done`, `^ endpoint +api +done`, `^ form +frontend +done`, `^ journey +test +done`,
		`pnpm-test, on the branch as it is, passed(?s:.*)asking the planner`, `!failed`, `!flaky`, `!form +sent back`)
	u.expect("the commits", u.exits(0, "git", "log", "--format=%(trailers:key=Symphony-Task,valueonly,separator=+)", "main..symphony/r"),
		`\A(.+\n){6}\z`, `^endpoint\+endpoint-tests$`)

	u.expectWorkAhead()
	u.expectGreenClones(loginGates...)

	u.expect("the gates of a table", u.exits(0, "symphony", "logs", "r", "users"),
		`^\$ pnpm exec turbo run build '--filter=@shop/api' '--filter=@shop/db' '--filter=@shop/web'$`)
	u.expect("the gates of the last tests", u.exits(0, "symphony", "logs", "r", "journey"),
		`^\$ pnpm exec turbo run test '--filter=@shop/web'$(?s:.*)^\$ pnpm exec turbo run test$`, `!--filter=@shop/api`, `^@shop/web:test: . pass 2$`)
}

func TestLoginExampleCorrectsTheFormWhenTheAPIChanges(t *testing.T) {
	u := inLoginExample(t)
	if u == nil {
		return
	}
	u.env = append(u.env, "API_CHANGES=1")
	u.expect("the output", u.exits(0, "symphony", "run", "Implement user login", "--id", "r"),
		`form +sent back: endpoint.* changed what it reads: packages/contract/src/login\.ts#LoginReply$`,
		`^ form +frontend +done .* 2 attempts`, `^ journey +test +done`)
	u.expect("the form's second prompt", u.exits(0, "symphony", "context", "r", "form"),
		`^-  token: string;$`, `^\+  session: \{`, `error TS2339: Property 'token' does not exist on type 'LoginReply'`)
	u.expect("all that landed in the frontend", u.exits(0, "git", "log", "--patch", "symphony/r", "--", "packages/web"),
		`reply\.session\.token`, `!reply\.token`)
	u.expectGreenClones(loginGates...)
}
