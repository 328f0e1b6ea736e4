package server

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
)

//go:embed dashboard/*.html dashboard/assets
var dashboard embed.FS

// versionedAssets returns the path under which pages ask for the assets. It has a hash of them all, so a browser
// can keep them, and never mixes those of two releases.
var versionedAssets = sync.OnceValue(func() string {
	hash := sha256.New()
	_ = fs.WalkDir(dashboard, ".", func(name string, _ fs.DirEntry, _ error) error { // Embedded files can always be read.
		data, _ := dashboard.ReadFile(name)
		hash.Write(data)
		return nil
	})
	return fmt.Sprintf("/assets/%.8x", hash.Sum(nil))
})

// mediaTypes replaces the machine's own table, which may give scripts a type that browsers refuse.
var mediaTypes = map[string]string{".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

func serveAsset(w http.ResponseWriter, r *http.Request) error {
	name, versioned := strings.CutPrefix(r.URL.Path, versionedAssets())
	data, err := dashboard.ReadFile("dashboard/assets" + strings.TrimPrefix(name, "/assets"))
	if err != nil {
		return problemf(http.StatusNotFound, "there is no file %q", r.URL.Path)
	}
	if versioned {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(data) // It fails only if the reader has gone.
	return nil
}
