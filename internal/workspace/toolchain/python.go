package toolchain

import (
	"bytes"
	"slices"
)

// srcOnPath puts the folder src first on Python's search path.
const srcOnPath = "PYTHONPATH=src${PYTHONPATH:+:$PYTHONPATH} "

// addPythonProject installs only from a lockfile. Without one there is no telling
// which environment an install would change, so the gates use the one at hand.
func (s *finder) addPythonProject(in folder) (coversNested bool) {
	keys, ok := readTOML(in, "pyproject.toml")
	if !ok {
		return false
	}
	extras := ""
	for _, extra := range []string{"dev", "test", "tests", "lint"} {
		if keys.IsDefined("project", "optional-dependencies", extra) {
			extras += " --extra " + extra
		}
	}
	run, pytest := "", "python3 -m pytest"
	workspace := keys.IsDefined("tool", "uv", "workspace")
	switch {
	case in.has("uv.lock"):
		if workspace {
			extras += " --all-packages"
		}
		run, pytest = "uv run --no-sync ", "pytest"
		s.addSetup(in, "uv sync --frozen"+extras, "**/pyproject.toml", "uv.lock", ".python-version")
		s.addRegenerate(in, "uv.lock", "uv lock")
	case in.has("poetry.lock"):
		run, pytest = "poetry run ", "pytest"
		s.addSetup(in, "poetry install --no-interaction --all-extras", "pyproject.toml", "poetry.lock")
		// Poetry 1 needs the flag to keep locked versions, and Poetry 2 refuses it.
		s.addRegenerate(in, "poetry.lock", "if poetry lock --help | grep -q -e --no-update; then poetry lock --no-update; else poetry lock; fi")
	case in.first("src") != "":
		// Or the tests would import what is installed, which is not the code under test.
		pytest = srcOnPath + pytest
	}

	before := len(s.gates)
	configured := func(tool string, files ...string) bool {
		return keys.IsDefined("tool", tool) || in.first(files...) != ""
	}
	if configured("ruff", "ruff.toml", ".ruff.toml") {
		s.addGate(in, linting, "python-ruff", run+"ruff check --no-fix .")
	}
	if configured("mypy", "mypy.ini", ".mypy.ini") {
		mypy := "mypy ."
		if keys.IsDefined("tool", "mypy", "files") || keys.IsDefined("tool", "mypy", "packages") {
			mypy = "mypy"
		}
		s.addGate(in, typechecking, "python-mypy", run+mypy)
	}
	if configured("pytest", "pytest.ini", "pytest.toml", "conftest.py") || in.has("tests/conftest.py") || namesPytest(in) {
		s.addGate(in, testing, "python-pytest", run+pytest)
	}
	return len(s.gates) > before || workspace
}

// namesPytest finds a project that has tests, and runs them with pytest although it has no settings for it.
func namesPytest(in folder) bool {
	return in.first("tests", "test") != "" && slices.ContainsFunc([]string{"pyproject.toml", "tox.ini", "setup.cfg", "requirements-dev.txt"},
		func(name string) bool { return bytes.Contains(in.read(name), []byte("pytest")) })
}
