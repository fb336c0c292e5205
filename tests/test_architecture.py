"""Which part may import which, and how large a folder may grow."""

import ast
import graphlib
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each may import only from those before it.
ORDER = (
    "firmware_io",
    *(
        f"edge.{name}"
        for name in ("errors", "cores", "compiled", "files", "images", "board", "faces", "kinds", "turning")
    ),
    *(f"edge.{name}" for name in ("cutting", "orders", "recipe", "record", "vision", "labels", "synthetic", "scan")),
    *(f"edge.{name}" for name in ("journal", "machines", "reports", "feed", "node", "web", "backup", "simulator")),
    *(f"edge.{name}" for name in ("commission", "teach", "cli")),
    "edge.__main__",
    "edge",
)
MAX_FILES_IN_A_FOLDER = 16


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports_of(path):
    """Those inside functions and for type checking too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which these tests cannot follow"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


SOURCES = [path for package in ("edge", "firmware_io") for path in (ROOT / package).rglob("*.py")]
IMPORTS = {module_of(path): set(imports_of(path)) for path in SOURCES}
OWN_IMPORTS = {
    module: {name if name in IMPORTS else name.rpartition(".")[0] for name in names} & IMPORTS.keys()
    for module, names in IMPORTS.items()
}


def importers(library):
    return {module for module, names in IMPORTS.items() if any(within(name, library) for name in names)}


def rank(module):
    package = "firmware_io" if within(module, "firmware_io") else ".".join(module.split(".")[:2])
    assert package in ORDER, f"give {package} its place in ORDER, and in the architecture page"
    return ORDER.index(package)


def test_packages_import_in_one_order():
    ranks = {module: rank(module) for module in IMPORTS}
    assert [(a, b) for a, imported in OWN_IMPORTS.items() for b in imported if ranks[b] > ranks[a]] == []


def test_no_files_import_one_another_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(OWN_IMPORTS).static_order())) == len(SOURCES)


def test_no_folder_is_crowded():
    counts = Counter(path.parent for path in SOURCES if not path.name.startswith("__"))
    assert {folder: count for folder, count in counts.items() if count > MAX_FILES_IN_A_FOLDER} == {}


def test_tests_never_import_benchmarks():
    paths = [path for path in (ROOT / "tests").rglob("*.py") if not within(module_of(path), "tests.benchmarks")]
    assert [path for path in paths if any(within(name, "tests.benchmarks") for name in imports_of(path))] == []
    assert importers("tests") == set()


@pytest.mark.parametrize("library", ["firmware_io", "time"])
def test_vision_and_cutting_use_no_device_and_no_clock(library):
    assert [module for module in importers(library) if within(module, "edge.vision", "edge.cutting")] == []


def test_heavy_and_device_libraries_stay_in_their_place():
    assert importers("paho") == {"edge.feed.broker"}
    assert all(within(module, "edge.teach") for module in importers("torch"))
    assert all(within(module, "firmware_io.cameras") for module in importers("picamera2"))
    assert {module for module in importers("serial") if "simulator" not in module} == {"firmware_io.serial_link"}


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout


def loaded_by(code):
    return run_python(f"import sys\n{code}\nprint(*sys.modules)").split()


def test_a_running_node_loads_nothing_for_teaching_or_simulating():
    modules = loaded_by("import edge.cli.run, edge.node.service, edge.node.node")
    assert "edge.vision.inspector" in modules and "paho" not in modules
    assert [name for name in modules if within(name, "edge.web", "starlette", "uvicorn")] == []
    assert [name for name in modules if within(name, "edge.teach", "edge.synthetic", "edge.simulator", "torch")] == []


def test_the_command_line_starts_without_numba():
    assert not {"numba", "cv2", "numpy"} & set(loaded_by("import edge.cli"))


def test_reading_a_recipe_loads_no_numba():
    assert "numba" not in loaded_by("from edge.recipe import load_recipe; load_recipe('softwood')")


def test_importing_changes_nothing_in_the_host_program():
    modules = [name for name in IMPORTS if not within(name, "edge.teach", "edge.__main__")]
    libraries = {name.partition(".")[0] for module in modules for name in IMPORTS[module]}
    libraries -= {"edge", "firmware_io", "picamera2", "libcamera"}
    code = f"""
import {", ".join(sorted(libraries))}, PIL.Image, logging, os, signal, threading, warnings, cv2
def state():
    return (
        PIL.Image.MAX_IMAGE_PIXELS, list(warnings.filters), dict(os.environ), list(logging.root.handlers),
        cv2.getNumThreads(), signal.getsignal(signal.SIGINT), threading.active_count(),
    )
before = state()
import {", ".join(modules)}
print([new for old, new in zip(before, state()) if new != old])
"""
    assert run_python(code) == "[]\n"
