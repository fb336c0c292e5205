"""Which part may import which."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {
    path.relative_to(ROOT).as_posix(): set(imports_of(path))
    for package in ("edge", "firmware_io")
    for path in (ROOT / package).rglob("*.py")
}


def importers(module):
    return {path for path, names in IMPORTS.items() if any(f"{name}.".startswith(f"{module}.") for name in names)}


@pytest.mark.parametrize(
    ("folders", "barred"),
    [
        (("firmware_io/",), ("edge",)),
        (("edge/vision/", "edge/cutting/"), ("firmware_io", "edge.scan", "edge.node", "edge.reports", "time")),
        (("edge/vision/", "edge/cutting/", "edge/scan/", "edge/node/"), ("edge.teach", "edge.simulator", "edge.cli")),
    ],
)
def test_imports_run_one_way(folders, barred):
    assert [(path, module) for module in barred for path in importers(module) if path.startswith(folders)] == []


def test_heavy_and_device_libraries_stay_in_their_place():
    assert importers("torch") == {"edge/teach/network/model.py", "edge/teach/network/training.py"}
    assert importers("picamera2") <= {"firmware_io/cameras/csi.py"}
    assert {path for path in importers("serial") if "simulator" not in path} == {"firmware_io/serial_link.py"}


def loaded_by(code):
    listing = f"import sys\n{code}\nprint(*sys.modules)"
    return subprocess.run([sys.executable, "-c", listing], cwd=ROOT, capture_output=True, text=True, check=True).stdout


def test_a_running_node_loads_nothing_for_teaching_or_simulating():
    modules = loaded_by("import edge.cli.run, edge.node.service, edge.node.node, edge.web.live_page").split()
    assert "edge.vision.inspector" in modules
    assert [name for name in modules if name.startswith(("edge.teach", "edge.simulator", "torch"))] == []


def test_the_command_line_starts_without_numba():
    assert not {"numba", "cv2", "numpy"} & set(loaded_by("import edge.cli").split())


def test_reading_a_recipe_loads_no_numba():
    assert "numba" not in loaded_by("from edge.recipe import load_recipe; load_recipe('softwood')").split()
