package cli

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/symphony/symphony/internal/config"
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/README.md", "examples/*/README.md"} {
		files, _ := filepath.Glob(filepath.Join("..", "..", pattern))
		if len(files) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			pages[file] = string(text)
		}
	}
	return pages
}

var (
	localLink = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInID   = regexp.MustCompile(`[^\w -]`)
)

func TestLinksOfTheManualLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for page, text := range pages {
		for _, link := range localLink.FindAllStringSubmatch(text, -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(target)
			if err != nil || anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInID.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s leads nowhere", page, link[0][1:])
			}
		}
	}
}

func TestManualNamesEveryCommandFlagAndSetting(t *testing.T) {
	pages := manual(t)
	commands, settings := pages[filepath.FromSlash("../../docs/commands.md")], pages[filepath.FromSlash("../../docs/settings.md")]
	var all string
	for _, text := range pages {
		all += text
	}
	for _, cmd := range (&app{}).root().Commands() {
		if cmd.Hidden {
			continue
		}
		if !strings.Contains(commands, "`"+cmd.Name()) {
			t.Errorf("commands.md lacks %s", cmd.Name())
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && !strings.Contains(all, "--"+f.Name) {
				t.Errorf("no page has --%s, of %s", f.Name, cmd.Name())
			}
		})
	}
	for _, key := range settingKeys() {
		if !strings.Contains(settings, "`"+key+"`") {
			t.Errorf("settings.md lacks %s", key)
		}
	}
}

func settingKeys() (keys []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[config.Settings]()) {
		if key := field.Tag.Get("json"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// An example is one of settings if its first key is.
var yamlExample = regexp.MustCompile("(?s)```yaml\n((?:#[^\n]*\n)*(\\w+):.*?)```")

func TestSettingsInTheManualLoad(t *testing.T) {
	file, examples := filepath.Join(t.TempDir(), "symphony.yaml"), 0
	for page, text := range manual(t) {
		for _, example := range yamlExample.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(settingKeys(), example[2]) {
				continue
			}
			examples++
			if err := os.WriteFile(file, []byte(example[1]), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := config.Load(file, true); err != nil {
				t.Errorf("%s:\n%s%v", page, example[1], err)
			}
		}
	}
	if examples == 0 {
		t.Error("no example was found")
	}
}
