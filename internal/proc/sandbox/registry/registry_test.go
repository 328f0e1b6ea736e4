package registry

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/symphony/symphony/internal/proc"
	"github.com/symphony/symphony/internal/proc/sandbox/proxy"
	"github.com/symphony/symphony/internal/proc/tooltest"
)

// user has a home, with a checkout in its folder repo.
type user struct {
	*testing.T
	home    string
	environ []string
}

// newUser writes the files into a new home. In them and in the variables, ~/ stands for that home.
func newUser(t *testing.T, variables string, files ...txtar.File) user {
	tooltest.Need(t, "git")
	u := user{T: t, home: t.TempDir()}
	git, _ := exec.LookPath("git")
	u.check(os.MkdirAll(filepath.Join(u.home, "bin"), 0o700))
	u.check(os.Symlink(git, filepath.Join(u.home, "bin", "git")))
	u.environ = strings.Split(strings.TrimSpace(u.spell("HOME="+u.home+"\nPATH=~/bin\nGIT_CONFIG_NOSYSTEM=1\n"+variables)), "\n")
	for _, f := range append(files, txtar.File{Name: "repo/README"}) {
		path := filepath.Join(u.home, f.Name)
		u.check(os.MkdirAll(filepath.Dir(path), 0o700))
		u.check(os.WriteFile(path, []byte(u.spell(string(f.Data))), 0o700))
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}} {
		cmd := exec.Command(git, args...)
		cmd.Dir, cmd.Env = filepath.Join(u.home, "repo"), []string{"GIT_CONFIG_NOSYSTEM=1"}
		u.check(cmd.Run())
	}
	return u
}

func (u user) spell(text string) string { return strings.ReplaceAll(text, "~/", u.home+"/") }

func (u user) find() *Settings { return Find(u.environ, filepath.Join(u.home, "repo")) }

func (u user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func addressOf(p proxy.Prefix) string {
	if p.TLS {
		return "https://" + strings.TrimSuffix(p.Host.String(), ":443") + p.Path
	}
	return "http://" + p.Host.String() + p.Path
}

// rulesOf describes the rules, one a line.
func rulesOf(rules proxy.Rules) (lines []string) {
	for _, h := range rules.Hosts {
		lines = append(lines, "host "+h.String())
	}
	for _, p := range rules.Downloads {
		lines = append(lines, "download "+addressOf(p))
	}
	for _, c := range rules.Credentials {
		for name, values := range c.Header() {
			if encoded, ok := strings.CutPrefix(values[0], "Basic "); ok {
				plain, _ := base64.StdEncoding.DecodeString(encoded)
				values = []string{string(plain)}
			}
			lines = append(lines, fmt.Sprint("login ", addressOf(c.Prefix), " ", strings.TrimPrefix(name+": ", "Authorization: "), values[0]))
		}
	}
	if rules.Upstream != nil {
		for _, name := range []string{"registry.npmjs.org", "model.test"} {
			via, _ := rules.Upstream(&url.URL{Scheme: "https", Host: name})
			lines = append(lines, fmt.Sprint("proxy ", name, " ", via))
		}
	}
	return distinct(lines)
}

// seenBy returns all that a command of the place can read of the configuration.
func seenBy(place proc.Place) string {
	text := strings.Join(place.Env, "\n") + "\n"
	for _, path := range place.Reach.Read {
		if !strings.Contains(path, "certificates.") {
			text += "-- " + path + "\n" + read(path)
		}
	}
	for _, r := range place.Reach.Replace {
		text += "-- " + r.Path + "\n" + read(r.With)
	}
	return text
}

// Each file in testdata is a home. Every credential in it has SECRET in its value. Its section
// "variables" is the user's environment, "rules" is all that the proxy is told, "seen" is
// some of what a command can read or, after "!", cannot, and "hidden" and "masked" are some of the files and secrets.
func TestCredentialsGoToTheProxyAndTheRestToCommands(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			section := func(name string) string {
				i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == name })
				if i < 0 {
					return ""
				}
				return string(archive.Files[i].Data)
			}
			u := newUser(t, section("variables"), append(archive.Files, txtar.File{Name: "bin/node"})...)
			s := u.find()
			if got, want := strings.Join(rulesOf(s.Rules()), "\n"), strings.TrimSpace(section("rules")); got != want {
				t.Errorf("the rules are:\n%s\nwant:\n%s", got, want)
			}
			place, err := s.Apply(proc.Place{Env: proc.Allowed(u.environ)}, t.TempDir(), "127.0.0.1:3128")
			u.check(err)
			seen := seenBy(place)
			for line := range strings.Lines(u.spell(section("seen")) + "!SECRET\n") {
				if text, absent := strings.CutPrefix(strings.TrimSpace(line), "!"); strings.Contains(seen, text) == absent {
					t.Errorf("what a command sees does not fit %q:\n%s", line, seen)
				}
			}
			for path := range strings.FieldsSeq(u.spell(section("hidden"))) {
				if !slices.Contains(s.Files(), path) {
					t.Errorf("%s is not among the hidden files %q", path, s.Files())
				}
			}
			for secret := range strings.FieldsSeq(section("masked")) {
				if text, absent := strings.CutPrefix(secret, "!"); slices.Contains(s.Secrets(), text) == absent {
					t.Errorf("%s does not fit the secrets %q", secret, s.Secrets())
				}
			}
		})
	}
}

func TestDefaultsAreThoseOfTheInstalledToolchains(t *testing.T) {
	rules := newUser(t, "", txtar.File{Name: "bin/cargo"}).find().Rules()
	for name, want := range map[string]bool{"index.crates.io": true, "registry.npmjs.org": false, "github.com": false} {
		if rules.Allows(hostList(name, 443)[0]) != want {
			t.Errorf("%s: want allowed = %v", name, want)
		}
	}
	if len(rules.Downloads) > 0 || rules.Authority != nil {
		t.Errorf("a user with no configuration has the downloads %v", rules.Downloads)
	}
}

func TestCommandsAtOnceGetTheSamePlace(t *testing.T) {
	u := newUser(t, "", txtar.File{Name: ".npmrc", Data: []byte("registry=https://r.test\n//r.test/:_authToken=SECRET\nfund=false\n")})
	s, dir := u.find(), t.TempDir()
	var (
		seen [8]string
		all  sync.WaitGroup
	)
	for i := range seen {
		all.Go(func() {
			place, err := s.Apply(proc.Place{Env: proc.Allowed(u.environ)}, dir, "127.0.0.1:3128")
			seen[i] = fmt.Sprint(seenBy(place), err)
		})
	}
	all.Wait()
	if got := distinct(seen[:]); len(got) != 1 || !strings.Contains(got[0], "fund=false") || !strings.HasSuffix(got[0], "<nil>") {
		t.Errorf("commands saw %q", got)
	}
}

func TestMovedCacheGetsTheCleanCopyInPlaceOfItsLink(t *testing.T) {
	const original = "[registries.a]\ntoken = \"SECRET\"\n"
	u, moved := newUser(t, "", txtar.File{Name: ".cargo/config.toml", Data: []byte(original)}), t.TempDir()
	u.check(os.Symlink(u.spell("~/.cargo/config.toml"), filepath.Join(moved, "config.toml")))
	_, err := u.find().Apply(proc.Place{Env: []string{"CARGO_HOME=" + moved}, Reach: proc.Reach{Write: []string{moved}}}, t.TempDir(), "")
	u.check(err)
	if got := read(filepath.Join(moved, "config.toml")); !strings.Contains(got, standIn) || read(u.spell("~/.cargo/config.toml")) != original {
		t.Errorf("the moved folder has %q, or the user's file has changed", got)
	}
}

func TestYarnReadsTheCleanCopyAtTheRealPath(t *testing.T) {
	tooltest.Need(t, "node")
	u := newUser(t, "", txtar.Parse([]byte(`-- .npmrc --
//r.test/:_authToken=SECRET
fund=false
-- repo/yarn.lock --
-- repo/yarn.js --
process.stdout.write(require("fs").readFileSync("~/.npmrc"))
`)).Files...)
	place, err := u.find().Apply(proc.Place{}, t.TempDir(), "")
	u.check(err)
	node := exec.Command("node", u.spell("~/repo/yarn.js"))
	node.Env = place.Env
	if out, err := node.CombinedOutput(); string(out) != "fund=false\n" {
		t.Errorf("it read %q: %v", out, err)
	}
}

func FuzzBrokenFilesAreSkipped(f *testing.F) {
	for _, seed := range []string{"", "\x00[", "<settings><servers>", "machine", "a: [", "//:_auth=\n:_password=x\nregistry=https://@", "git+https://a.test/\nresolved \"ssh://git@"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var files []txtar.File
		for name := range strings.FieldsSeq(`.npmrc .netrc .gitconfig .yarnrc.yml .bunfig.toml .m2/settings.xml .cargo/config.toml .gradle/gradle.properties
			.config/go/env .config/pip/pip.conf .config/mise/config.toml .condarc .gemrc .bundle/config .composer/config.json
			.nuget/NuGet/NuGet.Config .gradle/init.gradle repo/yarn.lock repo/Cargo.lock repo/go.mod repo/build.gradle repo/pyproject.toml`) {
			files = append(files, txtar.File{Name: name, Data: []byte(text)})
		}
		if _, err := newUser(t, "", files...).find().Apply(proc.Place{}, t.TempDir(), "127.0.0.1:3128"); err != nil {
			t.Error(err)
		}
	})
}
