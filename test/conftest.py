import os

import pytest

# Several node processes share few cores, and no matrix here is large enough to gain from threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "Agg"


def open_graph(folder):
    pytest.importorskip("rclpy", reason="needs ROS 2")
    from ros_graph import Graph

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
