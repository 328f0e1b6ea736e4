package toolchain

import (
	"strings"

	"github.com/BurntSushi/toml"
)

func (f *finder) addCrate(in folder) (coversNested bool) {
	keys, ok := readTOML(in, "Cargo.toml")
	if !ok || !keys.IsDefined("package") && !keys.IsDefined("workspace") {
		return false
	}
	flags := " --workspace"
	if in.has("Cargo.lock") {
		flags += " --locked"
		f.addSetup(in, "cargo fetch --locked", "**/Cargo.toml", "Cargo.lock")
		// Unlike generate-lockfile, this leaves the locked versions alone.
		f.addRegenerate(in, "Cargo.lock", "cargo update --workspace")
	}
	f.addGate(in, building, "cargo-build", "cargo build"+flags)
	f.addGate(in, testing, "cargo-test", "cargo test"+flags)
	f.setNarrow(in, "crates.io", "cargo test"+strings.Replace(flags, "--workspace", "{}", 1), "--package=")
	return true
}

func readTOML(in folder, name string) (keys toml.MetaData, ok bool) {
	keys, err := toml.Decode(string(in.read(name)), &struct{}{})
	return keys, err == nil
}
