"""Installs plugins as pip would, with a dist-info folder on the path, for one test and the commands that it runs."""

import os
import shutil
import sys
import tomllib
from pathlib import Path

from tests.internals import internals

EXAMPLES = Path(__file__).parent.parent / "examples"


def install(monkeypatch, folder, entry_points, **modules):
    """`entry_points` maps each group to its names and targets. `modules` are the source texts of modules to add."""
    site = folder / "site-packages"
    (info := site / "some_plugins-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: some-plugins\nVersion: 1.0\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, entries in entry_points.items():
            print(f"[{group}]", *(f"{name} = {target}" for name, target in entries.items()), sep="\n", file=file)
    for name, source in modules.items():
        (site / f"{name}.py").write_text(source)
        sys.modules.pop(name, None)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    return site


def install_examples(monkeypatch, folder):
    """Installs the package in `examples/`, with the entry points of its pyproject.toml."""
    project = tomllib.loads((EXAMPLES / "pyproject.toml").read_text())["project"]
    shutil.copytree(EXAMPLES, install(monkeypatch, folder, project["entry-points"]) / "recuerda_examples")


def remote(gateway, name="supermemory"):
    """The sync of one remote layer, for a test that runs its background job by hand."""
    return internals(gateway).remotes[name]
