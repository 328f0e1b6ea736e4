"""Makes editable installs of the user's checkout import this workspace's code.

Python runs this file at start-up, after it has read the installs' .pth files.
"""
import os
import sys


def _redirect_editable_installs():
    here = os.path.dirname(__file__)
    with open(os.path.join(here, "paths"), "rb") as file:
        checkout, workspace, *shared = os.fsdecode(file.read()).split("\0")
    shared.append(os.path.realpath(sys.prefix))

    def within(path, folder):
        return (path + os.sep).startswith(folder + os.sep)

    def redirect(path):
        if not os.path.isabs(path):
            return path
        real = os.path.realpath(path)
        if within(real, checkout) and not any(within(real, s) for s in shared if within(s, checkout)):
            return workspace + real[len(checkout):]
        return path

    # Python has left out the folders of .pth files that the sandbox hides.
    for folder in [p for p in sys.path if p.endswith("-packages") and os.path.isdir(p)]:
        for name in sorted(n for n in os.listdir(folder) if n.endswith(".pth")):
            with open(os.path.join(folder, name), "rb") as file:
                lines = os.fsdecode(file.read()).splitlines()
            sys.path.extend(p for p in lines if redirect(p) != p and p not in sys.path)
    sys.path[:] = [redirect(path) for path in sys.path]

    # Other installs keep a table from each module's name to its path.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            tables = [getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})]
        elif name == "editables.redirector":  # Hatch and PDM
            tables = [module.RedirectingFinder._redirections]
        else:
            continue
        for table in tables:
            for key, value in table.items():
                table[key] = redirect(value) if isinstance(value, str) else [redirect(p) for p in value]

    # This file has taken the place of any other sitecustomize, which must still run.
    sys.path[:] = [path for path in sys.path if path != here]
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules["sitecustomize"] = this


if sys.version_info >= (3,):
    _redirect_editable_installs()
