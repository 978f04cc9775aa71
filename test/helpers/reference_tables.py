"""The tables of the docs that come from the code.

After a change to a declaration, a status or a transition: ./run exec python test/helpers/reference_tables.py
"""

import re
from pathlib import Path

from velocity_kinematics import JobSettings, ServoSettings, Status
from velocity_kinematics.analysis.monitor import MonitorSettings
from velocity_kinematics.declare import declarations
from velocity_kinematics.ros.arm_node import ARM_PARAMETERS
from velocity_kinematics.ros.base import BASE_PARAMETERS
from velocity_kinematics.ros.moveit.parameters import PREFIX, TAKEN
from velocity_kinematics.ros.nodes.servo.grippers import GRIPPER_PARAMETERS
from velocity_kinematics.ros.nodes.servo.handle import HANDLE
from velocity_kinematics.ros.scene.parameters import COLLISION_PARAMETERS
from velocity_kinematics.runtime.commands.gamepad import GamepadSettings
from velocity_kinematics.runtime.settings import FIXED_SETTINGS, SupervisorSettings
from velocity_kinematics.runtime.states import RUNNING, TRANSITIONS, Event, State
from velocity_kinematics.sim.sensor import SimSensorSettings
from velocity_kinematics.sim.settings import PhysicsSettings, SimArmSettings

PAGES = sorted((Path(__file__).parents[2] / "docs").rglob("*.md"))
SETTINGS = SupervisorSettings, ServoSettings, JobSettings, GamepadSettings
SETTINGS += SimArmSettings, SimSensorSettings, PhysicsSettings
MARKED = re.compile(r"(<!-- from the code: (\w+) -->\n)((?:.+\n)*)")


def table(header, rows):
    head, *body = (f"|{' |'.join(row)}|\n" for row in [header, *rows])
    return head + "|---" * len(header) + "|\n" + "".join(body)


def shown(value):
    if isinstance(value, tuple):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, int | float) else value or '""'


def parameter_table(declared):
    def row(name, each):
        choices = f". Choices: {', '.join(filter(None, each.choices))}" if each.choices else ""
        default = shown(0.0 if each.default is None else each.default)
        return f"`{name}`", f"`{default}` {each.unit}".strip(), each.meaning + choices

    return table(["parameter", "default", "meaning"], [row(*each) for each in declared.items()])


def status_table(old):
    """The codes and names are the code's. The advice is written on the page, and kept."""
    advice = dict(re.findall(r"`(\w+)` \| ?(.*?) ?\|", old))
    rows = [[f"{each.value} `{each.name}`", advice.get(each.name, each.meaning)] for each in sorted(Status)]
    return table(["code", "likely cause, and what to do"], rows)


def state_diagram():
    """An arrow that leaves all of the running states is drawn once, from the box around them."""
    lines = ["```mermaid", "flowchart LR", "subgraph running", *(each.name for each in RUNNING), "end"]
    for sources, event, target, cancels in TRANSITIONS:
        names = [each.name for each in sources if each is not target]
        if set(RUNNING) <= set(sources) and target not in RUNNING:
            names = ["running", *(name for name in names if State[name] not in RUNNING)]
        for name in names[:1] if event in (Event.PAUSE, Event.STOP) else names:
            lines.append(f"{name} {'==>' if cancels else '-->'}|{event.name.lower()}| {target.name}")
    return "\n".join([*lines, "```\n"])


def tables(old):
    fixed = [f"`{name}`" for name in declarations(SupervisorSettings) if name in FIXED_SETTINGS]
    return {
        **{settings.__name__: parameter_table(declarations(settings)) for settings in SETTINGS},
        "MonitorSettings": parameter_table(declarations(MonitorSettings)),
        "arm": parameter_table({each.name: each.declaration for each in ARM_PARAMETERS}),
        "base": parameter_table({each.name: each.declaration for each in BASE_PARAMETERS}),
        "scene": parameter_table({each.name: each.declaration for each in (*COLLISION_PARAMETERS, HANDLE)}),
        "gripper": parameter_table({each.name: each.declaration for each in GRIPPER_PARAMETERS}),
        "moveit": table(
            ["parameter", "here"],
            [[f"`{each.name.removeprefix(PREFIX)}`", each.declaration.meaning] for each in TAKEN],
        ),
        "Status": status_table(old),
        "states": table(["state", "meaning"], [[f"`{each.name}`", each.value] for each in State]),
        "transitions": state_diagram(),
        "fixed": f"Read at start-up only: {', '.join(fixed)}.\n",
    }


def updated(page):
    """The page, with the paragraph below each `<!-- from the code: NAME -->` written anew."""
    return MARKED.sub(lambda found: found[1] + tables(found[3])[found[2]], page)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(updated(page.read_text(encoding="utf-8")), encoding="utf-8")
