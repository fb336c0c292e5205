"""A kernel cache that is torn, unwritable or stale must neither stop a start nor change an answer."""

import importlib
import os
import pkgutil
import subprocess
import sys

import pytest
from numba.core.dispatcher import Dispatcher

import edge

SOURCE = """
from edge.compiled import kernel

@kernel
def helper(x):
    return x + {step}

@kernel
def twice(x):
    return helper(helper(x))
"""


def start(folder, before=""):
    code = f"{before}\nimport sample; print(sample.twice(1))"
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=env, capture_output=True, text=True, check=True)
    return int(done.stdout), "compiling" in done.stderr


@pytest.fixture
def warm(tmp_path):
    (tmp_path / "sample.py").write_text(SOURCE.format(step=1))
    assert start(tmp_path) == (3, True)
    return tmp_path


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_torn_cache_is_mended(warm, suffix):
    for path in warm.rglob(f"*.{suffix}"):
        path.write_bytes(b"")
    assert [start(warm), start(warm)] == [(3, True), (3, False)]


def test_no_writable_folder_is_no_fault(warm):
    read_only = "import tempfile\ndef refuse(**_): raise PermissionError\ntempfile.TemporaryFile = refuse"
    assert start(warm, before=read_only)[0] == 3


def test_an_edited_helper_changes_the_answer(warm):
    (warm / "sample.py").write_text(SOURCE.format(step=10))
    assert start(warm) == (21, True)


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
