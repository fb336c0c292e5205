import os
from pathlib import Path

import pytest
from hypothesis import settings

# PyTorch's threads spin while they wait, which makes a busy machine crawl.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests that run whole programs, lines or browsers, train, or try many cases.
# Single tests carry `pytest.mark.slow` themselves.
SLOW_FILES = (
    *("cli/test_bench", "cli/test_inspect", "cli/test_manual", "cli/test_report", "cli/test_run", "cli/test_simulate"),
    *("cli/test_teach", "commission/calibrate/", "commission/doctor/", "node/test_modbus_clients", "node/test_promise"),
    *("simulator/test_line", "simulator/test_modbus_bus", "synthetic/test_inspected", "web/"),
    *("teach/network/", "teach/test_cubes", "teach/test_rot", "teach/test_sapwood"),
    *("cutting/test_across_faces", "firmware_io/cameras/test_csi", "vision/outline/test_blocks"),
    "vision/outline/test_lines",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in item.fixturenames or item.nodeid.removeprefix("tests/").startswith(SLOW_FILES):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared():
    """The folder of real boards and yardsticks beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the real boards in ../shared")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has everything that a test can need, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[-1]}"
    return report
