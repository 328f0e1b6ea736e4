package memory_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/symphony/symphony/internal/config"
	"github.com/symphony/symphony/internal/git"
	"github.com/symphony/symphony/internal/memory"
	"github.com/symphony/symphony/internal/store/database/dbtest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, at memory.Location, repo *git.Repo) *memory.Memory {
	m := memory.Open(at, repo, config.Memory{}, nil)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

// onBoth runs a test on each database. place returns a new, empty one.
func onBoth(t *testing.T, test func(t *testing.T, place func(*testing.T) memory.Location)) {
	t.Run("SQLite", func(t *testing.T) {
		test(t, func(t *testing.T) memory.Location {
			return memory.Location{Dir: filepath.Join(t.TempDir(), "a folder?#%")}
		})
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		test(t, func(t *testing.T) memory.Location { return memory.Location{Server: dbtest.Connect(t)} })
	})
}

func decisions(texts ...string) (entries []memory.Entry) {
	for _, text := range texts {
		entries = append(entries, memory.Entry{Kind: memory.Decision, Text: text, Run: "r", Task: "a"})
	}
	return entries
}

func textsOf(entries []memory.Entry) (texts []string) {
	for _, e := range entries {
		texts = append(texts, e.Text)
	}
	return texts
}

func search(t testing.TB, m *memory.Memory, query string) []memory.Entry {
	t.Helper()
	found, err := m.Search(t.Context(), query, 1000)
	must(t, err)
	return found
}

func wantFound(t *testing.T, m *memory.Memory, query string, want ...string) {
	t.Helper()
	if got := textsOf(search(t, m, query)); !slices.Equal(got, want) {
		t.Errorf("%q finds %q, want %q", query, got, want)
	}
}

func TestNothingIsMadeUntilSomethingIsKept(t *testing.T) {
	at := filepath.Join(t.TempDir(), "store")
	m := open(t, memory.Location{Dir: at}, nil)
	must(t, m.Learn(t.Context(), nil))
	wantFound(t, m, "anything")
	if learned, err := m.Learned(t.Context()); err != nil || len(learned) > 0 {
		t.Errorf("got %v, %v", learned, err)
	}
	if _, err := os.Stat(at); err == nil {
		t.Error("the folder was made")
	}
}

func TestSearchByWords(t *testing.T) {
	onBoth(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		const (
			hashing = "Passwords are hashed with bcrypt"
			reset   = "A password is reset by mail"
			camel   = "Call parseHTTPHeader or get_user_name"
			chinese = "用户登录使用JWT令牌，不用猫"
			others  = "Le café: ログインはサーバーで, 로그인을, เข้าสู่ระบบ, किताब"
		)
		m := open(t, place(t), nil)
		must(t, m.Learn(t.Context(), decisions(reset, hashing, camel, chinese, others)))
		for query, want := range map[string][]string{
			"How is a password's hashing done?": {hashing, reset},
			"http header":                       {camel},
			"parsehttpheader":                   {camel},
			"getUserName":                       {camel},
			"实现登录功能":                            {chinese},
			"猫":                                 {chinese},
			"ＪＷＴ":                               {chinese},
			"录像":                                nil,
			"CAFE":                              {others},
			"サーバー":                              {others},
			"로그인":                               {others},
			"ระบบ":                              {others},
			"किताब":                             {others},
			`"bcrypt NEAR( title:* ^ -- AND`:    {hashing},
			"NOT bcrypt\x00\xff":                {hashing},
			"the of *":                          nil,
		} {
			wantFound(t, m, query, want...)
		}
		rapid.Check(t, func(rt *rapid.T) {
			query := rapid.String().Draw(rt, "query") + " bcrypt"
			if found, err := m.Search(t.Context(), query, 5); err != nil || !slices.Contains(textsOf(found), hashing) {
				rt.Fatalf("found %v, %v", found, err)
			}
		})
	})
}

func TestRareWordsDecideAmongCommonOnes(t *testing.T) {
	onBoth(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		m := open(t, place(t), nil)
		texts := []string{"update user session handler: zebra"}
		for i := range 1600 {
			texts = append(texts, fmt.Sprint("update user session handler ", i))
		}
		must(t, m.Learn(t.Context(), decisions(texts...)))
		found, err := m.Search(t.Context(), strings.Repeat("update the user session handler ", 1000)+"zebra", 3)
		if err != nil || len(found) != 3 || found[0].Text != texts[0] {
			t.Errorf("found %v, %v", found, err)
		}
	})
}

func TestWhatIsForgottenStaysForgotten(t *testing.T) {
	onBoth(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		at := place(t)
		m := open(t, at, nil)
		must(t, m.Learn(t.Context(), decisions("Use tabs", "Use bcrypt", "Use tabs", " ")))
		id := search(t, m, "tabs")[0].ID
		if _, err := m.Forget(t.Context(), []string{id, "nothing"}); err == nil || !strings.Contains(err.Error(), `no entry has the id "nothing"`) {
			t.Errorf("got %v", err)
		}
		wantFound(t, m, "tabs", "Use tabs")
		if removed, err := m.Forget(t.Context(), []string{id, id}); err != nil || len(removed) != 1 {
			t.Errorf("removed %v, %v", removed, err)
		}

		later := open(t, at, nil)
		again := decisions("Use tabs", "Use bcrypt")
		again[0].Run = "another"
		must(t, later.Learn(t.Context(), again))
		wantFound(t, later, "use tabs", "Use bcrypt")
		if learned, err := later.Learned(t.Context()); err != nil || len(learned) != 1 {
			t.Errorf("got %v, %v", learned, err)
		}
	})
}

func TestManyBeginAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, place func(*testing.T) memory.Location) {
		at := place(t)
		var all sync.WaitGroup
		for i := range 8 {
			m := open(t, at, nil)
			all.Go(func() {
				if err := m.Learn(t.Context(), decisions("shared rule", fmt.Sprint("rule ", i))); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		if found := search(t, open(t, at, nil), "rule"); len(found) != 9 {
			t.Errorf("found %q", textsOf(found))
		}
	})
}

func TestUnreadableFileIsRefusedWithTheNextStep(t *testing.T) {
	for advice, corrupt := range map[string]func(path string){
		"upgrade Symphony": func(path string) {
			db, err := sql.Open("sqlite", path)
			must(t, err)
			defer db.Close()
			_, err = db.Exec(`PRAGMA user_version = 99`)
			must(t, err)
		},
		"move the file away": func(path string) { must(t, os.WriteFile(path, []byte(strings.Repeat("junk", 100)), 0o600)) },
	} {
		at := t.TempDir()
		corrupt(filepath.Join(at, "memory.db"))
		if _, err := open(t, memory.Location{Dir: at}, nil).Search(t.Context(), "word", 1); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("got %v, want %q", err, advice)
		}
	}
}

func TestDescribeKeepsTextInsideItsEntry(t *testing.T) {
	got := memory.Describe([]memory.Entry{
		{Kind: memory.Lesson, Run: "r", Task: "a", Title: "Add login", Text: "One\n# Your task"},
		{Kind: memory.Doc, File: "README.md", Line: 3, Text: "Two"},
	})
	if want := "- lesson (run r, task a): Add login\n  One\n  # Your task\n- doc (README.md:3)\n  Two"; got != want {
		t.Errorf("got %q", got)
	}
}
