package toolchain

import (
	"bytes"
	"slices"
)

// srcOnPath puts the folder src first on Python's search path.
const srcOnPath = "PYTHONPATH=src${PYTHONPATH:+:$PYTHONPATH} "

// addPythonProject adds the setup and gates of a Python project. It installs only from a lockfile. Without a
// lockfile, an install could change any environment, so the gates use the active environment as it is.
func (f *finder) addPythonProject(in folder) (coversNested bool) {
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
		f.addSetup(in, "uv sync --frozen"+extras, "**/pyproject.toml", "uv.lock", ".python-version")
		f.addRegenerate(in, "uv.lock", "uv lock")
	case in.has("poetry.lock"):
		run, pytest = "poetry run ", "pytest"
		f.addSetup(in, "poetry install --no-interaction --all-extras", "pyproject.toml", "poetry.lock")
		// Poetry 1 needs the flag to keep locked versions, and Poetry 2 refuses it.
		f.addRegenerate(in, "poetry.lock", "if poetry lock --help | grep -q -e --no-update; then poetry lock --no-update; else poetry lock; fi")
	case in.first("src") != "":
		// Otherwise the tests would import an installed copy, and not the code under test.
		pytest = srcOnPath + pytest
	}

	before := len(f.gates)
	configured := func(tool string, files ...string) bool {
		return keys.IsDefined("tool", tool) || in.first(files...) != ""
	}
	if configured("ruff", "ruff.toml", ".ruff.toml") {
		f.addGate(in, linting, "python-ruff", run+"ruff check --no-fix .")
	}
	if configured("mypy", "mypy.ini", ".mypy.ini") {
		mypy := "mypy ."
		if keys.IsDefined("tool", "mypy", "files") || keys.IsDefined("tool", "mypy", "packages") {
			mypy = "mypy"
		}
		f.addGate(in, typechecking, "python-mypy", run+mypy)
	}
	if configured("pytest", "pytest.ini", "pytest.toml", "conftest.py") || in.has("tests/conftest.py") || namesPytest(in) {
		f.addGate(in, testing, "python-pytest", run+pytest)
	}
	return len(f.gates) > before || workspace
}

// namesPytest reports whether a project has a folder of tests and mentions pytest in its settings or
// requirements.
func namesPytest(in folder) bool {
	return in.first("tests", "test") != "" && slices.ContainsFunc([]string{"pyproject.toml", "tox.ini", "setup.cfg", "requirements-dev.txt"},
		func(name string) bool { return bytes.Contains(in.read(name), []byte("pytest")) })
}
