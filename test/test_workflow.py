"""What the GitHub workflow needs of the tests."""

import subprocess
import sys
from pathlib import Path


def test_the_tests_find_their_helpers_without_the_pythonpath_option():
    """Humble's pytest is older than that option."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-o",
        "pythonpath=",
        "--collect-only",
        "control/test_scenarios.py",
    ]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
