// Package manual writes the parts of the manual that follow from the code.
package manual

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/symphony/symphony/internal/cli"
	"github.com/symphony/symphony/internal/config/schema"
)

// Reference is a Markdown page of every command, flag and key.
func Reference() string {
	var page strings.Builder
	page.WriteString("# Reference\n\nEvery command, flag and key. This page is made from the code, by `go test ./tools/manual -update`.\n\n## Commands\n")
	for _, cmd := range commands(cli.Root()) {
		fmt.Fprintf(&page, "\n### %s\n\n`%s`\n\n%s\n", cmd.CommandPath(), usage(cmd), about(cmd))
		if flags := flagsOf(cmd); len(flags) > 0 {
			page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
			for _, f := range flags {
				fmt.Fprintf(&page, "| `%s` | %s |\n", f.name, f.meaning)
			}
		}
	}
	for _, file := range [][2]string{{"settings", "Settings"}, {"plan", "Plans"}} {
		fmt.Fprintf(&page, "\n## %s\n\n| Key | Meaning |\n|---|---|\n", file[1])
		for _, k := range keysOf(schema.Of(file[0]), "") {
			fmt.Fprintf(&page, "| `%s` | %s |\n", k.name, k.meaning)
		}
	}
	return page.String()
}

// ManPage is the commands and the settings, as symphony(1).
func ManPage(version string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "`", "", "\n.", "\n\\&.", "\n'", "\n\\&'", "\n\n", "\n.PP\n").Replace
	var page strings.Builder
	list := func(entries []entry) {
		for _, e := range entries {
			fmt.Fprintf(&page, ".TP\n\\fB%s\\fR\n%s\n", escape(e.name), escape(e.meaning))
		}
	}
	root := cli.Root()
	fmt.Fprintf(&page, ".TH SYMPHONY 1 \"\" \"Symphony %s\"\n.SH NAME\nsymphony \\- %s\n.SH COMMANDS\n", version, escape(root.Short))
	for _, cmd := range commands(root) {
		fmt.Fprintf(&page, ".SS %s\n%s\n", strings.ReplaceAll(escape(usage(cmd)), `"`, `\(dq`), escape(about(cmd)))
		list(flagsOf(cmd))
	}
	page.WriteString(".SH SETTINGS\nThese go in symphony.yaml, at the root of the checkout.\n")
	list(keysOf(schema.Of("settings"), ""))
	return page.String()
}

type entry struct{ name, meaning string }

func commands(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.Hidden {
			all = append(append(all, cmd), commands(cmd)...)
		}
	}
	return all
}

func usage(cmd *cobra.Command) string { return strings.TrimSuffix(cmd.UseLine(), " [flags]") }

func about(cmd *cobra.Command) string { return cmp.Or(cmd.Long, cmd.Short+".") }

func flagsOf(cmd *cobra.Command) (flags []entry) {
	cmd.InheritedFlags() // This adds them to its own.
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		value, meaning := pflag.UnquoteUsage(f)
		if meaning = strings.ToUpper(meaning[:1]) + meaning[1:]; !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
			meaning += ". Default: `" + f.DefValue + "`"
		}
		flags = append(flags, entry{strings.TrimSpace("--" + f.Name + " " + value), meaning})
	})
	return flags
}

// keysOf lists keys by their paths, in which NAME is one of the user's choice, and [] any item of a list.
func keysOf(s *jsonschema.Schema, path string) (keys []entry) {
	switch {
	case s.AnyOf != nil:
		return keysOf(s.AnyOf[0].Items, path+"[]")
	case s.Properties == nil && s.AdditionalProperties != nil:
		return keysOf(s.AdditionalProperties, path+".NAME")
	}
	for _, name := range s.PropertyOrder {
		property, full := s.Properties[name], strings.TrimPrefix(path+"."+name, ".")
		meaning := property.Description
		if property.Enum != nil {
			meaning += ". One of " + strings.ReplaceAll(strings.Trim(fmt.Sprintf("%#q", property.Enum), "[]"), " ", ", ")
		}
		keys = append(append(keys, entry{full, meaning}), keysOf(property, full)...)
	}
	return keys
}
