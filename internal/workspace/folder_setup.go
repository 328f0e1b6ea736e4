package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/symphony/symphony/internal/english"
	"github.com/symphony/symphony/internal/proc"
)

// Prepare is [Workspace.Prepare] for a person's folder. It removes nothing, and copies only the files that are missing.
// The steps run in the sandbox, and nothing that they write to a .git stays. The folder is ready even after a [SetupError].
func (f *Folder) Prepare(ctx context.Context, s Setup, log io.Writer) error {
	f.state = preparing
	failure, err := f.prepareFolder(ctx, s, log)
	if _, stepFailed := errors.AsType[*SetupError](failure); !stepFailed {
		err = cmp.Or(err, failure)
	}
	if f.state = inUse; err == nil {
		f.record.Ready, f.record.SetupFailed = true, failure != nil
		err = f.store()
	}
	if err != nil {
		return fmt.Errorf("prepare %q: %w", f.Dir, err)
	}
	return failure
}

func (f *Folder) prepareFolder(ctx context.Context, s Setup, log io.Writer) (failure, err error) {
	persons := f.untrackedFiles()
	if err := f.copyMissing(ctx, s); err != nil {
		return nil, fmt.Errorf("copy files from your checkout: %w", err)
	}
	f.layered = f.layered && !f.record.OwnCaches
	s.Force = s.Force || len(s.Steps) > 0 && f.lacksSetupFiles()
	made, edited := maps.Clone(f.setup.Paths), maps.Clone(f.baseline.Edited)
	if failure, err = f.runSteps(ctx, s, log); err == nil && failure == nil && f.layered && f.unlinkOverlays() {
		f.record.OwnCaches, f.layered, s.Force = true, false, true
		failure, err = f.runSteps(ctx, s, log)
	}
	for _, name := range persons { // A step counts every untracked file as its own.
		delete(f.setup.Paths, hash(name))
	}
	if f.record.Ready {
		err = cmp.Or(err, f.keepAsWork(context.WithoutCancel(ctx), made, edited))
	}
	if len(f.baseline.Edited) > 0 && f.record.Name.Task != "" {
		f.Notes = append(f.Notes, fmt.Sprintf("setup changed %s; such a file is submitted only if you edit it again", english.List(slices.Sorted(maps.Keys(f.baseline.Edited)))))
	}
	if err := cmp.Or(err, store(f.inRoot(setupRecordName), f.setup)); err != nil {
		return nil, err
	}
	return failure, f.excludeSetupFiles(ctx)
}

// keepAsWork counts the files that changed during setup as the person's work, since the person may have edited the
// folder meanwhile. These stay setup's: ignored files, installed packages, and the paths that setup made or edited earlier.
func (f *Folder) keepAsWork(ctx context.Context, made map[uint64]pathRecord, edited map[string]string) error {
	var work []string
	for name := range f.baseline.Edited {
		if _, earlier := edited[name]; !earlier {
			work = append(work, name)
			delete(f.baseline.Edited, name)
		}
	}
	untracked, err := f.layout.parts[0].tree.UntrackedFiles(ctx)
	for _, name := range untracked {
		if _, earlier := made[hash(name)]; !earlier && f.setup.has(name) && !f.inPackagesOrCache(name) {
			work = append(work, name)
			delete(f.setup.Paths, hash(name))
		}
	}
	if slices.Sort(work); len(work) > 0 {
		f.Notes = append(f.Notes, "these changed while setup ran, and count as your work; undo any change that you do not want to submit: "+english.List(work))
	}
	return err
}

// copyMissing copies the files that the folder lacks. The person may have edited the others.
func (f *Folder) copyMissing(ctx context.Context, s Setup) error {
	sources, err := f.filesToCopy(ctx, s.Copy)
	if err != nil {
		return err
	}
	f.copiedVariables = sources.variables(f.pool.repo.Root)
	if f.setup.Paths == nil {
		f.setup.Paths = map[uint64]pathRecord{}
	}
	var missing copySources
	for _, file := range sources {
		if s.OnCopy != nil {
			s.OnCopy(filepath.Join(f.pool.repo.Root, file.path))
		}
		if _, err := os.Lstat(f.abs(file.path)); err != nil && resolve(f.abs(file.path)) == f.abs(file.path) { // A link may lead into .git.
			missing, f.setup.Paths[hash(file.path)] = append(missing, file), pathRecord{}
		}
	}
	// The record comes first, so that a kill cannot leave a copy that looks like the person's work.
	if err := store(f.inRoot(setupRecordName), f.setup); err != nil {
		return err
	}
	return f.copyIn(missing)
}

// lacksSetupFiles reports whether the person has deleted something that setup made, as with `git clean`.
func (f *Folder) lacksSetupFiles() bool {
	var present int
	_ = walk(f.Dir, func(name string, e fs.DirEntry) error { // What cannot be listed counts as deleted.
		if e.Name() == ".git" {
			return skip(e)
		}
		if f.setup.has(name) {
			present++
		}
		return nil
	})
	return present < len(f.setup.Paths)
}

// runSteps runs the steps that are not up to date.
func (f *Folder) runSteps(ctx context.Context, s Setup, log io.Writer) (failure, err error) {
	if !f.layered {
		if err := f.makeFallbackCaches(); err != nil {
			return nil, err
		}
	}
	place := f.Place(s.Env)
	place.Refused = s.Refused
	if f.canMount(ctx) { // What setup writes to a part's .git never reaches the folder, even if this process is killed.
		for _, p := range f.layout.parts {
			if f.hasFilesOf(p) {
				place.Reach.View.Overlays = append(place.Reach.View.Overlays, proc.Overlay{Path: filepath.Join(resolve(f.Dir), p.prefix, ".git")})
			}
		}
	}
	var tools string
	if s.Tools != nil && len(s.Steps) > 0 {
		tools = s.Tools()
	}
	// The key leaves out the environment, which differs from one of the person's shells to the next.
	jobs, same := f.jobs(ctx, s, nil, place, tools, log), 0
	for !s.Force && same < min(len(jobs), len(f.setup.Steps)) && f.setup.Steps[same].upToDate(jobs[same].key, f.layout) {
		same++
	}
	if f.setup.Steps = f.setup.Steps[:same]; same == len(jobs) {
		return nil, nil
	}
	dismiss, err := proc.StartStandby(restoreGitFlag, f.root, f.Dir)
	if err != nil {
		return nil, err
	}
	defer dismiss()
	ctx = context.WithoutCancel(ctx) // Only the steps are interrupted. What they made is still recorded.
	err = f.hideGit(ctx)
	for i := same; i < len(jobs) && failure == nil && err == nil; i++ {
		failure, err = f.runJob(ctx, jobs[i])
	}
	f.forgetNestedGit()
	return failure, errors.Join(err, f.restoreGit())
}

// forgetNestedGit takes the repositories that setup created out of its record, since restoreGit removes them.
func (f *Folder) forgetNestedGit() {
	_ = walk(f.Dir, func(name string, e fs.DirEntry) error { // After an error, setup only runs again.
		if f.layout.isGitDir(name) {
			return skip(e)
		}
		if slices.Contains(strings.Split(name, "/"), ".git") {
			delete(f.setup.Paths, hash(name))
		}
		return nil
	})
}

// unlinkOverlays removes the links that setup made to files which exist only in the sandbox's overlays, such as a
// Python that uv has downloaded. It reports whether the output of setup depends on the overlays.
func (f *Folder) unlinkOverlays() (depends bool) {
	overlays := f.overlays()
	_ = walk(f.Dir, func(name string, e fs.DirEntry) error { // Setup has made no file that cannot be listed.
		if e.Name() == ".git" {
			return skip(e)
		}
		if e.Type() != fs.ModeSymlink || !f.setup.has(name) || exists(f.abs(name)) {
			return nil
		}
		target, _ := os.Readlink(f.abs(name))
		if !filepath.IsAbs(target) {
			target = filepath.Join(f.Dir, path.Dir(name), target)
		}
		for _, o := range overlays {
			if hasPathPrefix(resolve(target), o.Path) {
				depends, _ = true, os.Remove(f.abs(name))
			}
		}
		return nil
	})
	return depends || f.setup.has(".pnp.cjs") // Yarn's Plug'n'Play loads packages straight from its cache.
}

// excludeSetupFiles keeps the files that are never submitted out of the person's `git status` and commits.
func (f *Folder) excludeSetupFiles(ctx context.Context) error {
	top := f.layout.parts[0].tree
	untracked, err := top.UntrackedFiles(ctx)
	if err != nil {
		return err
	}
	var paths []string
	for _, name := range untracked {
		if !f.fromSetupOrCache(name) {
			continue
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if f.layout.isPackagesOrCache(dir) {
				name = dir
			}
		}
		paths = append(paths, name)
	}
	if paths = slices.Compact(paths); len(paths) > 0 && f.record.Name.Task != "" {
		f.Notes = append(f.Notes, "these come from setup or `copy`, and are never submitted: "+english.List(paths))
	}
	return top.Exclude(paths)
}

// makeFolders makes a folder within the workspace and its parents, and follows no link.
func (f *Folder) makeFolders(name string) error {
	if name == "." {
		return nil
	}
	if err := f.makeFolders(path.Dir(name)); err != nil {
		return err
	}
	if info, err := os.Lstat(f.abs(name)); err == nil && !info.IsDir() {
		if err := f.setAside(name); err != nil {
			return err
		}
	}
	return makeFolder(f.abs(name))
}
