"""The task of the commands for some tips: the rows are those of their Jacobians."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from velocity_kinematics.analysis.scaling import (
    AT_SINGULAR,
    AXES,
    ControlledAxes,
    default_length,
    joint_units,
)
from velocity_kinematics.control.inverse import NEEDED, WEAK, Inverse
from velocity_kinematics.control.settings import ServoSettings
from velocity_kinematics.control.status import Status, rank_of
from velocity_kinematics.control.tasks.command import CommandTask, approach_rate, precision
from velocity_kinematics.control.tasks.tool_rows import HeldTo, tool_rows
from velocity_kinematics.control.textbook import textbook_rates
from velocity_kinematics.model.arrays import Array, joined, norm
from velocity_kinematics.model.chain import Chain
from velocity_kinematics.model.mobile_base import BASE, turned
from velocity_kinematics.model.posture import Posture
from velocity_kinematics.model.tree import Tree
from velocity_kinematics.references.commands import TwistCommand
from velocity_kinematics.references.in_force import InForce
from velocity_kinematics.references.reference import Clock, Target

MISSED_TURN = 1e-3  # rad by which an arm of too few joints may miss the orientation of a pose without a word.
_HALVES = np.repeat(np.eye(2), 3, axis=1)  # A twist's rotation, and its translation.


@dataclass(slots=True)
class _Tool:
    """What a reference may know of a tool."""

    rotation: Array
    position: Array
    twist: Callable[[], Array]
    efforts: Callable[[Array], Array]


class ToolTask:
    """For tips that slow down together. One that has no command stays where it is."""

    def __init__(
        self,
        arm: Chain | Tree,
        tips: HeldTo,
        units: Array,
        costs: Array,
        acceleration: Array,
        settings: ServoSettings,
    ) -> None:
        """`units` has a scaled unit of each joint's motion, and zero for one that these tips may not move."""
        self.tips, self._acceleration, self._settings = tuple(dict(tips)), acceleration, settings
        axes = None
        if settings.controlled_axes or settings.law != "path":
            axes = ControlledAxes.named(settings.controlled_axes, settings.controlled_axes_frame)
        self._rows = tool_rows(arm, tips, axes, tuple(units.tolist()))
        self._held = [arm.chains[tip] for tip, other in tips if other]
        self._costs = costs[units > 0.0] if np.unique(costs[units > 0.0]).size > 1 else None
        self._base = joint_units(arm, default_length(arm))[BASE] if arm.mobile_base else None
        self._in_tool_axes = self._rows.in_tool_axes([False] * len(tips))

    def at(self, q: Array, velocity: Array, commands: InForce, clock: Clock) -> CommandTask:
        rows, slides, given = self._rows, self._settings.on_limit == "slide", [*map(commands.get, self.tips)]
        if any(given):  # Braking keeps the axes of the last command, and so stays on a helix.
            self._in_tool_axes = rows.in_tool_axes([bool(each and _in_tool_frame(each[1])) for each in given])
        postures, in_tool_axes = [Posture(chain, q) for chain in rows.chains], self._in_tool_axes
        tools = joined([each.jacobian for each in postures])
        selector = rows.selector(postures, in_tool_axes)
        jacobian = selector.dot(tools)
        basis = rows.basis if self._base is None else turned(rows.basis, q[2])
        inverse = Inverse(jacobian, basis, rows.rank, self._costs, self._base)
        orienting = inverse.serving(tools[rows.left_out]) if rows.left_out else None
        if (
            orienting is not None and inverse.driving.size
        ):  # A base that drives must not turn the tool either.
            inverse.driving = inverse.driving - orienting.dot(tools[rows.left_out].dot(inverse.driving))

        def from_twists(gains: Array) -> Array:
            """To the joints' rates. An arm of too few joints turns its tool by what freedom is left."""
            matrix: Array = gains.dot(selector)
            if orienting is not None:
                matrix -= orienting.dot(tools[rows.left_out].dot(matrix))
                matrix[:, rows.left_out] += orienting
            return matrix

        def tool(tip: int) -> _Tool:
            def efforts(twists: Array) -> Array:
                matrix = from_twists(inverse.damped(AT_SINGULAR))[:, 6 * tip : 6 * tip + 6]
                return np.asarray(twists.dot(matrix.T) / self._acceleration)

            own = postures[tip]
            return _Tool(own.rotation, own.position, lambda: own.jacobian.dot(velocity), efforts)

        def hessian(weights: Array) -> Array:
            wrenches = np.broadcast_to(selector.T.dot(weights), tools.shape).reshape(len(postures), 6, -1)
            return np.asarray(sum(map(Posture.hessian, postures, wrenches, in_tool_axes)))

        targets = {
            tip: each[0].target(each[1], tool(tip), clock, slides) for tip, each in enumerate(given) if each
        }
        sliding = [tip for tip, target in targets.items() if slides or target.slides]
        gains = inverse.matrix if self._settings.law == "path" else self._textbook(jacobian, selector)
        to_rates, twists = from_twists(gains), np.zeros(len(tools))
        every = joined([tools, *(Posture(chain, q).jacobian for chain in self._held)])
        task = CommandTask(
            jacobian, inverse, gains, twists, twists, every, Status.IDLE if targets else Status.BRAKING
        )
        # A tool that slides need not brake for a direction that it will give up.
        to_way = from_twists(inverse.damped(WEAK)) if sliding and inverse.weakest < WEAK else to_rates
        for tip, target in targets.items():
            own = slice(6 * tip, 6 * tip + 6)
            twists[own] = self._twist(
                task, target, tip in sliding, to_way[:, own], selector[:, own], clock.dt
            )
        task.wanted, task.rates = selector.dot(twists), to_rates.dot(twists)

        task.turns, task.in_tool_axes = rows.turns, in_tool_axes
        if sliding:
            task.sliding = (rows.tips[:, None] == sliding).any(axis=1)
            task.stops = len(sliding) < len(targets)
        if rows.left_out:
            task.left_out = tools[rows.left_out], twists[rows.left_out]
        if self._settings.law == "path":
            task.hessian = hessian
            if rows.rank < len(jacobian):
                _refuse_what_no_joint_serves(task)
        return task

    def _twist(
        self, task: CommandTask, target: Target, slides: bool, to_rates: Array, selector: Array, dt: float
    ) -> Array:
        """The target's own twist, plus what closes the error. It notes in `task` how this tip is doing."""
        twist, error, subject = target.velocity, target.error, ""
        status = (
            Status.ACCELERATION_LIMIT if target.progress is not None and target.share < 0.999 else Status.OK
        )
        if error is not None:
            task.targets += (target,)
            way = to_rates.dot(error)
            tolerance, dt = precision(way, self._base is not None, dt)
            if target.final and max(norm(way), norm(selector.dot(error))) < tolerance:
                status = Status.POSE_REACHED if target.progress is None else Status.PATH_DONE
                if self._rows.left_out and norm(error[:3]) > MISSED_TURN:
                    subject = f"too few joints for the orientation {about(error[:3])}"
            else:  # A tool that slides closes its two errors apart, so that neither waits for the other.
                for part in error * _HALVES if slides else (error,):
                    rate = approach_rate(
                        to_rates.dot(part), task.tools, self._acceleration, self._settings, dt
                    )
                    twist = twist + part * rate
        if rank_of(status) < rank_of(task.status):
            task.status, task.subject = status, subject
        task.share = min(task.share, target.share)
        if target.progress is not None:
            task.progress = min(target.progress, 1.0 if task.progress is None else task.progress)
        return twist

    def _textbook(self, jacobian: Array, selector: Array) -> Array:
        """The pseudo-inverse or damped least squares, on the rows in their own units."""
        scales = np.linalg.norm(selector, axis=1)
        unscaled = jacobian * self._rows.basis.any(axis=1) / scales[:, None]
        damping = self._settings.damping if self._settings.law == "damped" else 0.0
        return np.column_stack([textbook_rates(unscaled, row, damping) for row in np.diag(1.0 / scales)])


def about(omega: Array) -> str:
    """Names the axis of the largest of some rotations."""
    return f"about the base's {AXES[3 + int(np.abs(omega).argmax()) % 3]} axis"


def _refuse_what_no_joint_serves(task: CommandTask) -> None:
    served = task.inverse.left.dot(task.wanted.dot(task.inverse.left))
    if norm(task.wanted - served) > NEEDED * norm(task.wanted):
        task.status, task.subject = Status.UNREACHABLE, "the arm has no joint for part of it"
        if task.stops:
            task.wanted, task.rates, task.share = 0.0 * task.wanted, 0.0 * task.rates, 0.0


def _in_tool_frame(command: object) -> bool:
    return isinstance(command, TwistCommand) and command.frame == "tool"
