package main

import (
	"bytes"
	"fmt"
	"io/fs"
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
		names := noticesIn(dir, module != "Go")
		if len(names) == 0 && module != "" {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
		for _, name := range names {
			licence, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&text, "\n%s\n%s: %s\n\n%s\n", strings.Repeat("=", 78), module, name, bytes.TrimSpace(licence))
		}
	}
	return text.Bytes(), nil
}

// noticesIn looks in subfolders too, if asked, since a module may carry code of others.
func noticesIn(dir string, deep bool) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case e.IsDir() && name != "." && (!deep || e.Name() == "testdata"):
			return fs.SkipDir
		case !e.IsDir() && noticeFile.MatchString(e.Name()) && filepath.Ext(name) != ".go":
			names = append(names, name)
		}
		return nil
	})
	return names
}
