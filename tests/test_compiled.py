"""A kernel cache that is torn, unwritable or stale must neither stop a start nor change an answer."""

import importlib
import importlib.util
import pkgutil
import subprocess
import sys
import tempfile
from types import SimpleNamespace
from unittest.mock import Mock

import numba
import pytest
from numba.core.dispatcher import Dispatcher

import edge
from edge import compiled

SOURCE = """
from edge.compiled import kernel
from constants import FACTOR

@kernel
def helper(x):
    return FACTOR * x + {step}

@kernel
def twice(x):
    return helper(helper(x))
"""
DAMAGE = {
    "emptied": lambda data, at: b"",
    "cut off": lambda data, at: data[:at],
    "zeroed block": lambda data, at: data[:at] + bytes(len(data[at : at + 512])) + data[at + 512 :],
    "flipped byte": lambda data, at: data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :],
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Load the sample's kernels afresh, as a new process would. Gives their answer, and whether any was compiled."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "sample.py").write_text(SOURCE.format(step=1))

    def start(factor=1):
        monkeypatch.setitem(sys.modules, "constants", SimpleNamespace(FACTOR=factor))
        spec = importlib.util.spec_from_file_location("sample", tmp_path / "sample.py")
        monkeypatch.setitem(sys.modules, "sample", sample := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sample)
        sample.helper(1)
        return sample.twice(1), bool(sample.twice.stats.cache_misses)

    assert [start(), start()] == [(3, True), (3, False)]
    return start


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("place", [0, 0.1, 0.5, 0.999])
def test_a_damaged_cache_is_made_again(start, tmp_path, damage, place):
    for path in tmp_path.glob("cache/*/*"):
        data = path.read_bytes()
        path.write_bytes(DAMAGE[damage](data, int(place * len(data))))
    assert [start(), start()] == [(3, True), (3, False)]


def test_one_kernels_file_is_never_run_as_anothers(start, tmp_path):
    helper, twice = sorted(tmp_path.glob("cache/*/*"))
    twice.write_bytes(helper.read_bytes())
    assert start() == (3, True)


def test_a_cache_that_can_be_neither_read_nor_written_is_no_fault(start, tmp_path):
    for path in list(tmp_path.glob("cache/*/*")):
        path.unlink()
        path.mkdir()
    assert start() == (3, True)
    assert not list(tmp_path.rglob("*.partial"))


def test_no_writable_folder_is_no_fault(start, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", Mock(side_effect=PermissionError))
    assert start() == (3, True)


def test_shipped_kernels_are_used_unless_they_are_out_of_date(start, tmp_path, monkeypatch):
    (folder,) = tmp_path.glob("cache/*")
    monkeypatch.setattr(compiled, "SHIPPED_KERNELS", folder.rename(tmp_path / "shipped"))
    assert [start(), start(factor=2), start()] == [(3, False), (7, True), (3, False)]


def test_an_edited_helper_changes_the_answer(start, tmp_path):
    (tmp_path / "sample.py").write_text(SOURCE.format(step=10))
    assert start() == (21, True)


def test_a_constant_changed_in_another_file_changes_the_answer(start):
    assert start(factor=2) == (7, True)


@pytest.mark.slow
def test_a_second_process_compiles_nothing(request):
    code = "from edge import Inspector; from edge.cutting.optimiser import warm_up; Inspector(0.5).warm_up(); warm_up()"
    for _ in range(2):
        done = subprocess.run([sys.executable, "-c", code], cwd=request.config.rootpath, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def all_kernels():
    names = [each.name for each in pkgutil.walk_packages(edge.__path__, "edge.") if each.name != "edge.__main__"]
    modules = [importlib.import_module(name) for name in names if not name.startswith(("edge.teach", "edge.cli"))]
    return {value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)}


def test_kernels_call_only_kernels_of_their_own_file():
    """numba would go on running the old code of a callee in another file."""
    kernels = all_kernels()
    calls = [(k, k.py_func.__globals__.get(name)) for k in kernels for name in k.py_func.__code__.co_names]
    strays = [
        (k, to) for k, to in calls if isinstance(to, Dispatcher) and to.py_func.__module__ != k.py_func.__module__
    ]
    assert kernels and not strays


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["softwood", "hardwood"])
def test_no_board_waits_for_a_kernel_after_warming_up(recipe, request):
    code = f"""
from edge import Inspector
from edge.synthetic.softwood import render_board
from tests.test_compiled import all_kernels
boards = [render_board(seed, length_mm=1200).bgr for seed in range(25)]
inspector = Inspector((0.2746, 0.6857), recipe={recipe!r})
inspector.warm_up()
for kernel in all_kernels():
    kernel._can_compile = False
for bgr in boards:
    bgr.flags.writeable = False
    inspector.inspect(bgr)
    inspector.inspect(bgr[::-1, 3:])
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=request.config.rootpath).returncode == 0
