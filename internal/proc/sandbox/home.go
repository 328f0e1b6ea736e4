package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// standInPrefix begins the name of a stand-in home.
const standInPrefix = "home-"

// useStandInHome points HOME at a folder with links to what a command may use of the user's home. It is
// for tiers that cannot mount: most tools pass over a file that is missing, and fail on one that is forbidden.
func (p *policy) useStandInHome() error {
	given, _ := proc.LookupEnv("HOME", p.Env)
	if resolved, _ := filepath.EvalSymlinks(given); resolved != p.home || p.home == "" || p.files.at(p.home) == writable {
		return nil
	}
	links := p.homeLinks()
	dir, err := p.shared(standInPrefix, fmt.Sprint(links), func(dir string) (err error) {
		for name, target := range links {
			link := filepath.Join(dir, name)
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(target, link))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("make its home folder: %w", err)
	}
	p.files.set(readable, dir)
	p.Place = p.With("HOME=" + dir)
	for i, variable := range p.Env { // Java is told of its home by an option.
		p.Env[i] = strings.ReplaceAll(variable, "-Duser.home="+given, "-Duser.home="+dir)
	}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"} {
		if value, _ := proc.LookupEnv(name, p.Env); within(value, given) && p.files.at(value) == denied {
			p.Place = p.With(name + "=" + filepath.Join(dir, value[len(given):]))
		}
	}
	return nil
}

// homeLinks returns the target of each link, by its path within the home. No link is inside another.
func (p *policy) homeLinks() map[string]string {
	except := slices.Concat(p.files.with(denied), slices.Collect(maps.Keys(p.files.replaced)))
	targets := map[string]string{}
	allowed := slices.Concat(p.files.with(readable), p.files.with(writable), p.files.sockets, slices.Collect(maps.Keys(p.files.links)))
	if p.files.at(p.home) == readable {
		allowed = append(allowed, p.home)
	}
	for _, path := range allowed {
		if proc.Within(path, p.home) && !proc.Within(path, p.own...) {
			for _, part := range cover(path, except) {
				targets[part] = part
			}
		}
	}
	maps.Copy(targets, p.files.replaced)

	links := map[string]string{}
	var linked []string
	for _, path := range slices.Sorted(maps.Keys(targets)) {
		if within(path, p.home) && !proc.Within(path, linked...) {
			links[path[len(p.home):]], linked = targets[path], append(linked, path)
		}
	}
	return links
}
