package toolchain

import (
	"strings"

	"github.com/BurntSushi/toml"
)

func (s *finder) addCrate(in folder) (coversNested bool) {
	keys, ok := readTOML(in, "Cargo.toml")
	if !ok || !keys.IsDefined("package") && !keys.IsDefined("workspace") {
		return false
	}
	flags := " --workspace"
	if in.has("Cargo.lock") {
		flags += " --locked"
		s.addSetup(in, "cargo fetch --locked", "**/Cargo.toml", "Cargo.lock")
		// Unlike generate-lockfile, this leaves the locked versions alone.
		s.addRegenerate(in, "Cargo.lock", "cargo update --workspace")
	}
	s.addGate(in, building, "cargo-build", "cargo build"+flags)
	s.addGate(in, testing, "cargo-test", "cargo test"+flags)
	s.setNarrow(in, "crates.io", "cargo test"+strings.Replace(flags, "--workspace", "{}", 1), "--package=")
	return true
}

func readTOML(in folder, name string) (keys toml.MetaData, ok bool) {
	keys, err := toml.Decode(string(in.read(name)), &struct{}{})
	return keys, err == nil
}
