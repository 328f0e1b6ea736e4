// Release builds Symphony's archives, and a file of their checksums. Run it from
// the root of a clone: go run ./tools/release
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/symphony/symphony/internal/cli"
	"github.com/symphony/symphony/tools/manual"
)

const (
	program = "./cmd/symphony"
	here    = runtime.GOOS + "/" + runtime.GOARCH
)

var (
	out     = flag.String("out", "dist", "the `folder` for the archives")
	targets = flag.String("for", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64", "the `platforms` to build for")
	trim    = flag.Bool("trimpath", true, "leave this machine's paths out of the binaries, which compiles everything anew")
)

func main() {
	flag.Parse()
	if err := release(); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release() error {
	if err := os.MkdirAll(*out, 0o755); err != nil {
		return err
	}
	for target := range strings.SplitSeq(*targets, ",") {
		name, archive, err := pack(target)
		if err == nil {
			err = os.WriteFile(filepath.Join(*out, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		fmt.Println(filepath.Join(*out, name))
	}
	return writeSums()
}

// writeSums covers every archive in the folder, since some may come from other machines.
func writeSums() error {
	var sums bytes.Buffer
	names, err := fs.Glob(os.DirFS(*out), "*.tar.gz")
	for _, name := range names {
		archive, readErr := os.ReadFile(filepath.Join(*out, name))
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		err = errors.Join(err, readErr)
	}
	return errors.Join(err, os.WriteFile(filepath.Join(*out, "SHA256SUMS"), sums.Bytes(), 0o644))
}

// goFor runs the go command for a platform. Only this machine's has a C compiler at hand, and so the parsers that need one.
func goFor(target string, args ...string) ([]byte, error) {
	system, processor, _ := strings.Cut(target, "/")
	cmd := exec.Command("go", args...)
	if cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+processor), os.Stderr; target != here {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=0")
	}
	return cmd.Output()
}

func pack(target string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "symphony-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	binary := filepath.Join(stage, "symphony")
	if _, err := goFor(target, "build", fmt.Sprint("-trimpath=", *trim), "-ldflags=-s -w", "-o", binary, program); err != nil {
		return "", nil, err
	}
	// Go takes the version from the commit's tag, or makes one of its time and id.
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	version := strings.Trim(info.Main.Version, "()")
	files, err := contents(target, binary, version)
	if err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("symphony-%s-%s", version, strings.ReplaceAll(target, "/", "-"))
	var committed time.Time
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			committed, _ = time.Parse(time.RFC3339, setting.Value)
		}
	}
	archive, err = tarball(name, committed, files)
	return name + ".tar.gz", archive, err
}

type file struct {
	name string
	data []byte
}

// contents is laid out as /usr/local is, so that it can be unpacked there.
func contents(target, binary, version string) ([]file, error) {
	executable, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	thirdParty, err := notices(target)
	if err != nil {
		return nil, err
	}
	var bash, zsh, fish bytes.Buffer
	root := cli.Root()
	err = errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	files := []file{
		{"bin/symphony", executable},
		{"share/man/man1/symphony.1", []byte(manual.ManPage(version))},
		{"share/bash-completion/completions/symphony", bash.Bytes()},
		{"share/zsh/site-functions/_symphony", zsh.Bytes()},
		{"share/fish/vendor_completions.d/symphony.fish", fish.Bytes()},
		{"share/doc/symphony/VERSION", []byte(version + "\n")},
		{"share/doc/symphony/THIRD-PARTY-NOTICES", thirdParty},
	}
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "docs/*", "schemas/*"} {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			data, readErr := os.ReadFile(name)
			files, err = append(files, file{"share/doc/symphony/" + name, data}), errors.Join(err, readErr)
		}
	}
	return files, err
}

func tarball(folder string, date time.Time, files []file) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for _, f := range files {
		header := tar.Header{Name: folder + "/" + f.name, Size: int64(len(f.data)), Mode: 0o644, ModTime: date}
		if strings.HasPrefix(f.name, "bin/") {
			header.Mode = 0o755
		}
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), zipped.Close())
	return archive.Bytes(), err
}
