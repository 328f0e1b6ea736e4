package workspace

import (
	"context"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/symphony/symphony/internal/proc"
)

// A cache is a folder outside the repository in which a tool keeps downloads or results. No command writes
// to the user's own caches. Where the sandbox can mount overlays, each workspace has copy-on-write layers
// over them. Elsewhere, an environment variable points the tool at a fallback cache that belongs to
// Symphony.
type cache struct {
	// program is the tool that uses the cache. The cache is set up if the program is installed, or if the
	// cache exists.
	program string
	// folders are the paths at which the user may have the cache.
	folders string
	// variable is the environment variable that sets the cache's path.
	variable string
	// linked are patterns for the user's entries, such as settings, to which the fallback cache must have
	// links.
	linked string
	// downloads are patterns for the parts that one workspace may share with the others. Those parts hold
	// nothing from the repository, or hold it only under a hash of its content.
	downloads string
	// visible, if set, are patterns for the only entries of the user's folder that commands may see.
	visible string
}

var (
	generalCache = cache{
		program: "sh", folders: "$XDG_CACHE_HOME", variable: "XDG_CACHE_HOME",
		linked:    "ms-playwright* puppeteer Cypress huggingface",
		downloads: "ms-playwright* puppeteer Cypress node/corepack node-gyp pip/http* pnpm pypoetry/artifacts uv/archive-* uv/wheels-* yarn composer",
		// Browsers, mail programs and command-line clients keep private things here too.
		visible: `go go-build go-mod golangci-lint gopls staticcheck ms-playwright* puppeteer Cypress selenium electron* prisma node node-gyp typescript
			pnpm yarn deno pip pip-tools pipenv pypoetry uv pdm hatch virtualenv pre-commit huggingface torch composer mise
			ccache sccache bazel* zig coursier fontconfig`,
	}
	// goBuildCache is keyed by content, so it is kept from one holder to the next.
	goBuildCache = cache{program: "go", folders: "$GOCACHE", variable: "GOCACHE", downloads: "."}
	// The parts of mavenCache that [mavenDownloads] returns are shared too.
	mavenCache = cache{program: "mvn", folders: "~/.m2", variable: "MAVEN_USER_HOME", downloads: "wrapper", visible: "repository wrapper settings.xml toolchains.xml extensions.xml"}

	caches = []cache{
		generalCache, goBuildCache, mavenCache,
		{program: "go", folders: "$GOPATH/pkg/sumdb", variable: "GOPATH", linked: "bin"},
		{program: "go", folders: "$GOMODCACHE", variable: "GOMODCACHE", downloads: "."},
		{program: "npm", folders: "~/.npm $npm_config_cache $NPM_CONFIG_CACHE", variable: "npm_config_cache", downloads: "_cacache", visible: "_cacache _npx _prebuilds _libvips"},
		{program: "corepack", folders: "$COREPACK_HOME", variable: "COREPACK_HOME", downloads: "."},
		{program: "pnpm", folders: "$PNPM_HOME $XDG_STATE_HOME/pnpm $npm_config_store_dir $pnpm_config_store_dir", variable: "PNPM_HOME", downloads: "store .tools v[0-9]*"},
		{program: "yarn", folders: "$YARN_CACHE_FOLDER", variable: "YARN_CACHE_FOLDER", downloads: "."},
		{program: "yarn", folders: "~/.yarn/berry $YARN_GLOBAL_FOLDER", variable: "YARN_GLOBAL_FOLDER", downloads: "cache"},
		{program: "bun", folders: "~/.bun/install/cache $BUN_INSTALL_CACHE_DIR", variable: "BUN_INSTALL_CACHE_DIR", downloads: "."},
		{program: "deno", folders: "$DENO_DIR", variable: "DENO_DIR", downloads: "npm remote"},
		{folders: "$PLAYWRIGHT_BROWSERS_PATH", downloads: "."},
		{program: "python3", folders: "$PIP_CACHE_DIR", variable: "PIP_CACHE_DIR", downloads: "http*"},
		{program: "uv", folders: "$UV_CACHE_DIR", variable: "UV_CACHE_DIR", downloads: "archive-* wheels-*"},
		{program: "uv", folders: "$UV_PYTHON_INSTALL_DIR", variable: "UV_PYTHON_INSTALL_DIR", linked: "*python-* pypy-*", downloads: "."},
		{program: "poetry", folders: "$POETRY_CACHE_DIR", variable: "POETRY_CACHE_DIR", downloads: "artifacts"},
		{program: "pipenv", folders: "$XDG_DATA_HOME/virtualenvs", variable: "WORKON_HOME"},
		{
			program: "cargo", folders: "$CARGO_HOME", variable: "CARGO_HOME", linked: "bin config config.toml", downloads: "registry git",
			visible: "bin env config config.toml credentials credentials.toml registry git advisory-db* .crates* .global-cache",
		},
		{
			program: "java", folders: "$GRADLE_USER_HOME", variable: "GRADLE_USER_HOME",
			linked: "gradle.properties init.d init.gradle init.gradle.kts", downloads: "caches/modules-* wrapper jdks",
			visible: "gradle.properties init.d init.gradle init.gradle.kts caches wrapper jdks native nodejs yarn",
		},
		{program: "dotnet", folders: "~/.nuget/packages $NUGET_PACKAGES", variable: "NUGET_PACKAGES", downloads: "."},
		{program: "ccache", folders: "$CCACHE_DIR", variable: "CCACHE_DIR", linked: "ccache.conf"},
		{program: "composer", folders: "~/.composer/cache", variable: "COMPOSER_CACHE_DIR", downloads: "."},
		{program: "mise", folders: "$MISE_STATE_DIR $MISE_DATA_DIR $MISE_CACHE_DIR", variable: "MISE_STATE_DIR", downloads: "installs"},
	}
)

// userCache is a cache with its paths on this machine. The paths need not exist yet.
type userCache struct {
	cache
	paths []string
}

// findCaches returns the user's caches. It leaves out folders in the user's checkout, since variables that
// point there are redirected to the workspace.
func (p *Pool) findCaches() (found []userCache) {
	env := p.Host.withGoSettings()
	for _, c := range caches {
		_, installed := proc.LookPath(c.program, env)
		paths := slices.DeleteFunc(proc.ExpandAll(env, "/", strings.Fields(c.folders)...), func(path string) bool {
			_, inCheckout := p.inCheckout(path)
			return inCheckout || !installed && !exists(path)
		})
		for i, path := range paths {
			paths[i] = resolve(path)
		}
		if installed || len(paths) > 0 {
			found = append(found, userCache{c, paths})
		}
	}
	return found
}

// withGoSettings returns the user's environment, with the values from `go env -w` as defaults.
func (h Host) withGoSettings() []string {
	written, _ := os.ReadFile(proc.Expand(h.Environ, "/", "$GOENV"))
	return slices.Concat(strings.Split(string(written), "\n"), h.Environ)
}

// canMount reports whether the sandbox can mount overlays, and tries that only once for each pool. Mounting
// fails without user namespaces, or if Symphony's home is on an unsuitable file system.
func (w *Workspace) canMount(ctx context.Context) bool {
	p := w.pool
	p.mountProbe.Do(func() {
		if p.Host.Sandbox != nil {
			view := &proc.View{Temp: w.inRoot(privateTempName), Scratch: w.inRoot(scratchName), Overlays: w.overlays()}
			place := proc.Place{Dir: "/", Sandbox: p.Host.Sandbox, Reach: proc.Reach{View: view}}
			exit, err := proc.Run(context.WithoutCancel(ctx), proc.Command{Place: place, Args: proc.Shell(":")})
			p.mounts = err == nil && exit.OK()
		}
	})
	return p.mounts
}

// withCaches returns a place whose commands use the workspace's caches.
func (w *Workspace) withCaches(place proc.Place) proc.Place {
	env := w.pool.Host.withGoSettings()
	if w.layered {
		place.Reach.View.Overlays = w.overlays()
		if stores := proc.ExpandAll(env, "/", "$pnpm_config_store_dir", "$npm_config_store_dir", "$PNPM_HOME/store"); len(stores) > 0 {
			place = w.withPnpmStore(place, stores[0])
		}
		if w.forGates() && slices.Contains(w.pool.Host.Shared, proc.Expand(env, "/", "$GOCACHE")) { // The user has shared Go's cache, so it has no layer.
			place = place.With("GOFLAGS=" + strings.TrimSpace(valueOr(env, "GOFLAGS", "")+" -count=1"))
		}
		return place.With("UV_LINK_MODE=copy") // A hard link cannot cross the boundary of an overlay.
	}
	for _, c := range w.pool.caches() {
		if c.variable == "" {
			continue
		}
		dir := w.fallbackCache(c.cache)
		place = place.With(c.variable + "=" + dir).Reaching(proc.Reach{Read: w.pool.linkedFolders(c.cache), Write: []string{dir}})
		switch c.variable {
		case "GOMODCACHE": // The user's downloads serve as the first proxy.
			downloads := filepath.Join(proc.Expand(env, "/", "$GOMODCACHE"), "cache", "download")
			place = place.With("GOPROXY=" + (&url.URL{Scheme: "file", Path: downloads}).String() + "," + valueOr(env, "GOPROXY", "https://proxy.golang.org,direct"))
			place = place.Reaching(proc.Reach{Read: []string{downloads}})
		case "PNPM_HOME":
			// pnpm keeps its locks in /tmp, whatever TMPDIR says.
			locks := "/tmp/pnpm-store-operation-locks-" + strconv.Itoa(os.Getuid())
			_ = os.Mkdir(locks, 0o700) // The sandbox can grant only a path that exists. If pnpm needs the folder, it reports the error.
			place = w.withPnpmStore(place, filepath.Join(dir, "store")).With("pnpm_config_state_dir=" + dir).Reaching(proc.Reach{Write: []string{locks}})
		case "MAVEN_USER_HOME":
			place = withOption(place, "MAVEN_OPTS", "-Dmaven.repo.local="+filepath.Join(dir, "repository"))
		}
	}
	return place
}

// withPnpmStore sets the path of pnpm's store, which pnpm would otherwise move into the workspace. Before
// version 11, pnpm reads only npm's variable. npm warns about that variable, so npm projects do not get it.
func (w *Workspace) withPnpmStore(place proc.Place, dir string) proc.Place {
	if w.layout.tracked["package-lock.json"] == untracked {
		place = place.With("npm_config_store_dir=" + dir)
	}
	return place.With("pnpm_config_store_dir=" + dir)
}

// fallbackCache returns the folder that replaces a cache where there are no layers. Agents share such
// folders, except for the general cache. Each workspace for gates has its own, so that what a failed gate
// wrote can be removed. So has each person's folder, whose files may link to it.
func (w *Workspace) fallbackCache(c cache) string {
	if c == generalCache {
		return w.inRoot(generalCacheName)
	}
	if w.forGates() || w.Purpose == ForPeople {
		return filepath.Join(w.layer(fallbackLayer), c.variable)
	}
	return filepath.Join(w.pool.dir, cachesName, string(w.Purpose), c.variable)
}

// makeFallbackCaches creates the fallback caches, with their links to the user's entries.
func (w *Workspace) makeFallbackCaches() error {
	for _, c := range w.pool.caches() {
		if c.variable == "" {
			continue
		}
		dir := w.fallbackCache(c.cache)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		users := proc.Expand(w.pool.Host.Environ, "/", "$"+c.variable)
		for _, name := range matching(users, c.linked) {
			if err := link(filepath.Join(users, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// linkedFolders returns the user's folders to which a fallback cache has links. It leaves out files, because
// the sandbox decides which settings files are readable.
func (p *Pool) linkedFolders(c cache) []string {
	users := proc.Expand(p.Host.Environ, "/", "$"+c.variable)
	return slices.DeleteFunc(proc.ExpandAll(nil, users, matching(users, c.linked)...), func(path string) bool { return !isFolder(path) })
}

// matching returns the paths within a folder that match any of some patterns.
func matching(dir, patterns string) (paths []string) {
	for pattern := range strings.FieldsSeq(patterns) {
		matches, _ := fs.Glob(os.DirFS(dir), pattern) // The patterns are valid.
		paths = append(paths, matches...)
	}
	return paths
}
