package workspace

import (
	"os"
	"path/filepath"
)

// installedLink is a program or package that is a symbolic link.
type installedLink struct {
	// variable is the search path, such as PATH, that lists the link's folder. name is the link's path within
	// that folder.
	variable, name string
	// target is the path with all links resolved.
	target string
}

// findLinks returns the links that a search of the user's PATH or NODE_PATH would find.
func (p *Pool) findLinks() (links []installedLink) {
	for variable, pattern := range map[string]string{"PATH": "", "NODE_PATH": "@*"} {
		seen := map[string]bool{}
		for _, dir := range filepath.SplitList(valueOr(p.Host.Environ, variable, "")) {
			if _, inside := p.inCheckout(dir); inside || !filepath.IsAbs(dir) {
				continue
			}
			for name, isLink := range listWithScopes(dir, pattern) {
				if isLink && !seen[name] {
					links = append(links, installedLink{variable, name, resolve(filepath.Join(dir, name))})
				}
				seen[name] = true
			}
		}
	}
	return links
}

// listWithScopes reports, for each entry of dir and of its subfolders that match pattern, whether the entry
// is a link.
func listWithScopes(dir, pattern string) map[string]bool {
	isLink := map[string]bool{}
	entries, _ := os.ReadDir(dir) // A search path may name folders that do not exist.
	for _, e := range entries {
		isLink[e.Name()] = e.Type() == os.ModeSymlink
		if scope, _ := filepath.Match(pattern, e.Name()); scope && e.IsDir() {
			for name, link := range listWithScopes(filepath.Join(dir, e.Name()), "") {
				isLink[filepath.Join(e.Name(), name)] = link
			}
		}
	}
	return isLink
}
