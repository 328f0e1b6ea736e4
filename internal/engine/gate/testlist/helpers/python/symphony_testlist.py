"""A pytest plugin that tells Symphony which tests ran, in the lines that marked.go reads.

pytest finds it on PYTHONPATH through the entry point beside it. Unlike with -p,
pytest still starts if a gate replaces PYTHONPATH. It must load in Python 2.7 too.
"""

import binascii
import os

HERE = os.path.dirname(os.path.abspath(__file__))
# Symphony adds this option for the case that the plugin is not loaded.
FALLBACK = "-rap"


def pytest_load_initial_conftests(early_config, args):
    hide(early_config, "PYTHONPATH", HERE, os.pathsep)
    if hide(early_config, "PYTEST_ADDOPTS", FALLBACK, " ") and FALLBACK in args:
        args.remove(FALLBACK)
    # No helper of Symphony acts in a program that a test started, or in a worker of xdist.
    if not os.environ.get("SYMPHONY_IN_TEST"):
        os.environ["SYMPHONY_IN_TEST"] = "1"
        early_config.add_cleanup(lambda: os.environ.pop("SYMPHONY_IN_TEST", None))
        early_config.pluginmanager.register(Lister())


def hide(config, name, value, delimiter):
    """Keeps Symphony's part of a variable from the tests, and reports whether it was there."""
    old = os.environ.get(name, "")
    parts = old.split(delimiter)
    if value not in parts:
        return False
    parts.remove(value)
    if parts:
        os.environ[name] = delimiter.join(parts)
    else:
        del os.environ[name]
    config.add_cleanup(lambda: os.environ.update({name: old}))
    return True


def in_repository(path):
    """Returns a path relative to its repository, since a cache may replay the output elsewhere."""
    top = os.path.dirname(path)
    while not os.path.exists(os.path.join(top, ".git")):
        if top == os.path.dirname(top):
            return path
        top = os.path.dirname(top)
    return os.path.relpath(path, top)


class Lister(object):
    def __init__(self):
        self.ran = set()

    def pytest_runtest_logreport(self, report):
        # A test that is expected to fail cannot turn the gate red, so it counts as skipped.
        if report.failed or (report.when == "call" and report.passed and not hasattr(report, "wasxfail")):
            self.ran.add(report.nodeid)

    def pytest_sessionfinish(self, session):
        try:
            root = str(getattr(session.config, "rootpath", None) or session.config.rootdir)
            for nodeid in sorted(self.ran):
                path, _, rest = nodeid.partition("::")
                groups, bracket, parameters = rest.partition("[")
                name = " > ".join([in_repository(os.path.join(root, path))] + groups.split("::")) + bracket + parameters
                os.write(2, b"##symphony-test " + binascii.hexlify(name.encode("utf-8", "replace")[:1000]) + b"\n")
        except Exception:
            pass  # Listing tests must never change a verdict.
