"""Let CMake build against the ROS 2 wheels in the running Python's environment.

Their exported targets name the Python and NumPy headers of the machine that built them.
"""

import re
import sys
import sysconfig
from pathlib import Path

import numpy

FOREIGN_HEADERS = re.compile(r'/opt/python/[^;"]*')


def local_headers(foreign: re.Match[str]) -> str:
    return numpy.get_include() if "numpy" in foreign[0] else sysconfig.get_path("include")


if __name__ == "__main__":
    for export in Path(sys.prefix).glob("share/*/cmake/*Export.cmake"):
        text, replaced = FOREIGN_HEADERS.subn(local_headers, export.read_text())
        if replaced:
            export.write_text(text)
