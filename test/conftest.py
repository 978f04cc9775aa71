import os
import signal
import sys
from importlib import import_module
from pathlib import Path

import pytest

# The helpers that the tests import. Humble's pytest, 6.2, does not know the `pythonpath` option.
ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT / folder) for folder in ("test/helpers", "test/release")]
# The checkout is on the path only for this import, or its launch/ folder would pass for ROS 2's package.
sys.path.insert(0, str(ROOT))
import_module("scenarios")
del sys.path[0]

# Several node processes share few cores, and no matrix here is large enough to gain from threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Or each of over a hundred child processes would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["MPLBACKEND"] = "Agg"
os.environ["XDG_CACHE_HOME"] = str(ROOT / ".workspace" / "cache")  # The tests' meshes stay out of the user's.
# A run in the background inherits an ignored SIGINT, and would pass it on to children that we interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# In the reason of a skip, these mean that it is not for a missing ROS package: no rosdep key gives them.
NOT_FROM_ROSDEP = ("robots", "daqp", "pink")
NICENESS = 10  # A tenth of a core, beside a node that wants all of it.


def pytest_addoption(parser):
    parser.addoption("--require-ros", action="store_true", help="fail a test that lacks a ROS package")


def talks_over_dds(item):
    return bool({"graph", "module_graph"} & set(item.fixturenames))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Two graphs at once would starve each other's nodes, and trip their watchdogs.

    So can the host of a virtual machine, and such a test therefore gets a second try. The summary shows it.
    """
    for item in items:
        if talks_over_dds(item):
            if config.pluginmanager.hasplugin("xdist"):
                item.add_marker(pytest.mark.xdist_group("dds"))
            if config.pluginmanager.hasplugin("rerunfailures"):
                item.add_marker(pytest.mark.flaky(reruns=1))


def pytest_runtest_setup(item):
    """The tests over DDS run in real time, and come first. The others take the CPU time that they leave."""
    if hasattr(item.config, "workerinput") and not talks_over_dds(item):
        os.setpriority(os.PRIO_PROCESS, 0, max(os.getpriority(os.PRIO_PROCESS, 0), NICENESS))


def forbid_skip(report, config):
    if config.getoption("--require-ros") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not any(word in reason.lower() for word in NOT_FROM_ROSDEP):
            report.outcome, report.longrepr = "failed", f"--require-ros forbids this. {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    forbid_skip((yield).get_result(), item.config)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    forbid_skip((yield).get_result(), collector.config)


def open_graph(folder):
    pytest.importorskip("rclpy", reason="needs ROS 2")
    from scenarios.ros_graph import Graph

    graph = Graph(folder)
    yield graph
    graph.close()


@pytest.fixture
def graph(tmp_path):
    """A ROS graph in a domain of its own, for one test."""
    yield from open_graph(tmp_path)


@pytest.fixture(scope="module")
def module_graph(tmp_path_factory):
    """The same for a whole module, whose tests then share its nodes."""
    yield from open_graph(tmp_path_factory.mktemp("graph"))
