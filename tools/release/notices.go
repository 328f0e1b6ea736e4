package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var noticeFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-._][\w.-]*)?$`)

// notices returns the licence of Go, and of every module that is compiled in. One that has none fails the release.
func notices(target string) ([]byte, error) {
	listed, err := goFor(target, "list", "-deps", "-f", `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}	{{.Dir}}{{end}}{{else}}Go	{{.Root}}{{end}}`, program)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	text.WriteString("Symphony is built from the following, beside its own code. The source of each, at\nthe version given, is at its module path and on any Go module proxy.\n")
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(listed)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		entries, _ := os.ReadDir(dir)
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
			return e.IsDir() || !noticeFile.MatchString(e.Name()) || filepath.Ext(e.Name()) == ".go"
		})
		if len(entries) == 0 && module != "" {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
		for _, e := range entries {
			licence, err := os.ReadFile(filepath.Join(dir, e.Name()))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&text, "\n%s\n%s: %s\n\n%s\n", strings.Repeat("=", 78), module, e.Name(), bytes.TrimSpace(licence))
		}
	}
	return text.Bytes(), nil
}
