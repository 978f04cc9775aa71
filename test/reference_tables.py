"""The tables of docs/servo-node.md that come from the code.

After a change to a declaration or a status: ./run exec python test/reference_tables.py
"""

import math
import re
from pathlib import Path

from velocity_kinematics import ServoSettings, Status
from velocity_kinematics.declare import declarations
from velocity_kinematics.ros.arm_node import ARM_PARAMETERS
from velocity_kinematics.ros.servo_node import FIXED
from velocity_kinematics.ros.servo_status import diagnostic_level
from velocity_kinematics.sim.sensor import SimSensorSettings
from velocity_kinematics.sim.settings import SimArmSettings
from velocity_kinematics.supervision.settings import SupervisorSettings

PAGE = Path(__file__).parents[1] / "docs" / "servo-node.md"
SETTINGS = SupervisorSettings, ServoSettings, SimArmSettings, SimSensorSettings


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def shown(value):
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    if value is None:
        return "0"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, int | float) else value or '""'


def parameter_table(declared):
    def allowed(each):
        if math.isfinite(each.maximum):
            return f"{shown(each.minimum)} to {shown(each.maximum)}"
        return ", ".join(f"`{choice}`" for choice in each.choices)

    rows = [
        [f"`{name}`", f"`{shown(each.default)}`", each.unit, allowed(each), each.meaning]
        for name, each in declared.items()
    ]
    return table(["parameter", "default", "unit", "range", "meaning"], rows)


def tables():
    levels = {b"\0": "OK", b"\1": "WARN", b"\2": "ERROR"}
    statuses = [[str(s.value), f"`{s.name}`", levels[diagnostic_level(s)], s.meaning] for s in Status]
    fixed = [f"`{name}`" for name in declarations(SupervisorSettings) if name in FIXED]
    return {
        **{settings.__name__: parameter_table(declarations(settings)) for settings in SETTINGS},
        "arm": parameter_table({each.name: each.declaration for each in ARM_PARAMETERS}),
        "Status": table(["code", "constant", "diagnostics", "message"], statuses),
        "fixed": f"Read at start-up only: {', '.join(fixed)}.\n",
    }


def updated(page):
    """The page, with the paragraph below each `<!-- from the code: NAME -->` written anew."""
    for name, text in tables().items():
        marker = f"<!-- from the code: {name} -->\n"
        head, found, rest = page.partition(marker)
        assert found, f"{PAGE.name} lacks {marker}"
        page = head + marker + text + re.sub(r"\A(.+\n)*", "", rest)
    return page


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
