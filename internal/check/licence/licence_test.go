package licence_test

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/symphony/symphony/internal/check/licence"
	"github.com/symphony/symphony/internal/codemap/manifest"
	"github.com/symphony/symphony/internal/proc"
)

func TestLicencesAreFoundWhereEachEcosystemInstalls(t *testing.T) {
	const mit = "Permission is hereby granted, free of charge, to any person\nobtaining a copy of this software"
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"node_modules/old/package.json":                                 `{"licenses": [{"type": "MIT"}, {"type": "ISC"}]}`,
		"node_modules/rider/package.json":                               `{"license": "SEE LICENSE IN LICENSE"}`,
		"node_modules/rider/LICENSE":                                    "Commons Clause\n" + mit,
		"go/pkg/mod/example.com/!big/money@v1.0.0/LICENSE":              mit,
		"go/pkg/mod/example.com/!big/money@v1.0.0/COPYING":              "GNU GENERAL PUBLIC LICENSE\nVersion 3",
		".venv/lib/python3/site-packages/My_Lib-1.0.dist-info/METADATA": "Name: My-Lib\nClassifier: License :: OSI Approved :: Apache Software License\n",
		".cargo/registry/src/index/serde-1.0.2/Cargo.toml":              "[package]\nname = 'serde'\nlicense = 'MIT/Apache-2.0'",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	for library, want := range map[manifest.Library]string{
		{Ecosystem: manifest.Node, Name: "old"}:                                    "MIT OR ISC",
		{Ecosystem: manifest.Node, Name: "rider"}:                                  "",
		{Ecosystem: manifest.Go, Name: "example.com/Big/money", Version: "v1.0.0"}: "GPL-3.0-only AND MIT",
		{Ecosystem: manifest.Python, Name: "my-lib"}:                               "Apache-2.0",
		{Ecosystem: manifest.Cargo, Name: "serde", Version: "^1"}:                  "MIT OR Apache-2.0",
	} {
		library.Manifest = "apps/web/manifest"
		if got, found := licence.Installed(proc.Place{Dir: dir, Env: []string{"HOME=" + dir}}, library); got != want || !found {
			t.Errorf("%s has %q (found: %v), want %q", library.Name, got, found, want)
		}
	}
}
