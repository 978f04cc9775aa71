"""The actions of `servo_node`: each turns its message into a goal, and the goal's end into its result."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from velocity_kinematics.contact.reports import Report
from velocity_kinematics.control.status import ARRIVALS, Status
from velocity_kinematics.errors import InputError, VelocityKinematicsError
from velocity_kinematics.ros.arm_node import ArmNode
from velocity_kinematics.ros.aside import Aside
from velocity_kinematics.ros.conversions import floats_to_msg, pose_from_msg, seconds_from_msg
from velocity_kinematics.ros.nodes.servo.grippers import make_grippers
from velocity_kinematics.ros.nodes.servo.paths import path_from_msg
from velocity_kinematics.ros.nodes.servo.route_markers import RouteMarkers
from velocity_kinematics.ros.optional import import_optional
from velocity_kinematics.ros.parameters import Parameters
from velocity_kinematics.runtime.commands.arm_goals import (
    ArmGoal,
    MoveGoal,
    PathGoal,
    TrajectoryGoal,
    UnknownJointError,
)
from velocity_kinematics.runtime.commands.goals import Goal, GoalRunner, report_of
from velocity_kinematics.runtime.commands.grip_goal import Grasp, GripGoal
from velocity_kinematics.runtime.commands.requests import PoseRequest, by_name
from velocity_kinematics.runtime.supervisor import Supervisor

_FEEDBACK_PERIOD = 0.1  # s
_RESULT_KEPT = 60  # s. Each change of state publishes all goals that are kept; by default, 15 minutes' worth.


class Actions:
    """Every goal is accepted, because a rejection cannot say why. One that is refused is aborted at once."""

    def __init__(self, node: ArmNode, supervisor: Supervisor, parameters: Parameters) -> None:
        self.runner = GoalRunner(supervisor)
        self._node, self._supervisor = node, supervisor
        self._grippers = make_grippers(node, supervisor, parameters)
        self._route = RouteMarkers(node, supervisor.arm)
        self._served: tuple[Goal, ServerGoalHandle, Callable[[], Any]] | None = None
        self._fed_back = -math.inf
        node.create_service(Trigger, "~/stop", self._stop)
        long_goals = []
        if ours := import_optional(node, "velocity_kinematics.action"):
            self._serve(ours.MoveTo, "~/move_to", self._move, _arm_result, _arm_feedback)
            long_goals.append(
                self._serve(ours.FollowPath, "~/follow_path", self._path, _arm_result, _arm_feedback)
            )
            self._serve(ours.MoveGripper, "~/move_gripper", self._fingers, _finger_result, _finger_feedback)
        if theirs := import_optional(node, "control_msgs.action"):
            kind, name = theirs.FollowJointTrajectory, "~/follow_joint_trajectory"
            long_goals.append(
                self._serve(kind, name, self._trajectory, _trajectory_result, self._trajectory_feedback)
            )
            for namespace, tip in node.tip_namespaces().items():
                grip = partial(self._grip, tip)
                self._serve(theirs.GripperCommand, f"{namespace}grip", grip, _grip_result, _grip_feedback)
        self._aside = Aside(node, long_goals)

    def close(self) -> None:
        self._aside.close()

    def on_cycle(self) -> None:
        if self.runner.goal:
            self._advance(self._node.now())
        goal = self.runner.goal
        self._route.show(goal.route if isinstance(goal, ArmGoal) else None)

    def _advance(self, now: float) -> None:
        if self._served and self._served[0] is self.runner.goal:
            goal, handle, feedback = self._served
            if handle.is_cancel_requested:
                self.runner.cancel(goal)
            if abs(now - self._fed_back) >= _FEEDBACK_PERIOD:
                handle.publish_feedback(feedback())
                self._fed_back = now
        self.runner.update(now)

    def _serve(
        self,
        kind: Any,
        name: str,
        make_goal: Callable[[Any, str], Goal],
        result_of: Callable[[Any, Any, Report | VelocityKinematicsError], Any],
        feedback_of: Callable[[Any, Any], Any],
    ) -> ActionServer:
        """`result_of` gets the goal and its end, or else `None` and why the message is no goal.

        `make_goal` runs before the goal is accepted, and may do so on another thread.
        """
        source, newest = name.removeprefix("~/"), Future()

        def read(message: Any) -> GoalResponse:
            nonlocal newest
            newest = Future()
            try:
                newest.set_result(make_goal(message, source))
            except Exception as error:  # It is raised again in `execute`.
                newest.set_exception(error)
            return GoalResponse.ACCEPT

        async def execute(made: Future, handle: ServerGoalHandle) -> Any:
            if handle.is_cancel_requested:
                handle.canceled()
                return result_of(kind, None, Report(Status.CANCELLED))
            try:
                goal = made.result()
            except VelocityKinematicsError as error:
                self._supervisor.fail(Report(Status.INVALID_COMMAND, f"{error} ({source})"))
                handle.abort()
                return result_of(kind, None, error)
            ended = Future()
            self._served = goal, handle, partial(feedback_of, kind, goal)
            self.runner.start(
                goal, self._node.now(), lambda end: ended.set_result((end, result_of(kind, goal, end)))
            )
            end, result = await ended
            if end.status in ARRIVALS:
                handle.succeed()
            elif handle.is_cancel_requested:
                handle.canceled()
            else:
                handle.abort()
            return result

        return ActionServer(
            self._node,
            kind,
            name,
            partial(execute, newest),
            callback_group=MutuallyExclusiveCallbackGroup(),
            goal_callback=read,
            handle_accepted_callback=lambda handle: handle.execute(partial(execute, newest)),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=_RESULT_KEPT,
        )

    def _stop(self, _: Trigger.Request, __: Trigger.Response) -> Trigger.Response:
        self._supervisor.fail(Report(Status.CANCELLED, "by ~/stop"))
        return Trigger.Response(success=True, message="all goals, commands and jobs have ended")

    def _move(self, message: Any, source: str) -> Goal:
        target: PoseRequest | dict[str, float]
        if message.joint_names or len(message.positions):
            target = by_name(message.joint_names, message.positions, "the goal", ("joint_names", "positions"))
        else:
            header = message.pose.header
            target = PoseRequest(
                pose_from_msg(message.pose.pose), header.frame_id, seconds_from_msg(header.stamp)
            )
        return MoveGoal(self._supervisor, source, target, message.tip, message.speed, message.straight)

    def _path(self, message: Any, source: str) -> Goal:
        return PathGoal(self._supervisor, source, path_from_msg(message.path), message.tip, message.speed)

    def _fingers(self, message: Any, source: str) -> Goal:
        return GripGoal(
            self._supervisor, source, self._grippers, message.position, message.max_effort, message.tip
        )

    def _grip(self, tip: str, message: Any, source: str) -> Goal:
        command = message.command
        return GripGoal(self._supervisor, source, self._grippers, command.position, command.max_effort, tip)

    def _trajectory(self, message: Any, source: str) -> Goal:
        if message.multi_dof_trajectory.points:
            raise InputError("a multi_dof_trajectory cannot be followed")
        trajectory = message.trajectory
        return TrajectoryGoal(
            self._supervisor,
            source,
            trajectory.joint_names,
            [point.positions for point in trajectory.points],
            [seconds_from_msg(point.time_from_start) for point in trajectory.points],
            seconds_from_msg(trajectory.header.stamp),
            *(
                {each.name: each.position for each in tolerances if each.position > 0.0}
                for tolerances in (message.path_tolerance, message.goal_tolerance)
            ),
        )

    def _trajectory_feedback(self, kind: Any, goal: TrajectoryGoal) -> Any:
        feedback = kind.Feedback(joint_names=goal.supervisor.arm.joint_names)
        feedback.header.stamp = self._node.get_clock().now().to_msg()
        desired, actual = goal.posture, goal.supervisor.states.positions
        for point, q in zip(
            (feedback.desired, feedback.actual, feedback.error),
            (desired, actual, np.subtract(desired, actual)),
            strict=True,
        ):
            point.positions = floats_to_msg(q)
        return feedback


End = Report | VelocityKinematicsError


def _report(end: End) -> Report:
    return end if isinstance(end, Report) else report_of(end)


def _in_words(end: End) -> dict[str, Any]:
    report = _report(end)
    return {"code": int(report.status), "message": report.message}


def _arm_result(kind: Any, goal: ArmGoal | None, end: End) -> Any:
    distance, angle = goal.errors() if goal else (math.nan, math.nan)
    reached = _report(end).status in ARRIVALS
    return kind.Result(reached=reached, position_error=distance, orientation_error=angle, **_in_words(end))


def _arm_feedback(kind: Any, goal: ArmGoal) -> Any:
    return kind.Feedback(progress=float(goal.progress), **_in_words(goal.supervisor.report))


def _finger_result(kind: Any, goal: GripGoal | None, end: End) -> Any:
    grasp, reached = goal.grasp if goal else Grasp(), _report(end).status in ARRIVALS
    return kind.Result(reached=reached, stalled=grasp.stalled, position=grasp.position, **_in_words(end))


def _finger_feedback(kind: Any, goal: GripGoal) -> Any:
    return kind.Feedback(position=goal.grasp.position, **_in_words(goal.supervisor.report))


def _grip_result(kind: Any, goal: GripGoal | None, end: End) -> Any:
    grasp = goal.grasp if goal else Grasp()
    reached = _report(end).status in ARRIVALS and not grasp.stalled
    return kind.Result(
        position=grasp.position, effort=grasp.effort, stalled=grasp.stalled, reached_goal=reached
    )


def _grip_feedback(kind: Any, goal: GripGoal) -> Any:
    return kind.Feedback(position=goal.grasp.position)


def _trajectory_result(kind: Any, goal: TrajectoryGoal | None, end: End) -> Any:
    codes, report = kind.Result, _report(end)
    if report.status in (*ARRIVALS, Status.CANCELLED):
        code = codes.SUCCESSFUL
    elif isinstance(end, UnknownJointError):
        code = codes.INVALID_JOINTS
    elif goal is None or goal.route is None:
        code = codes.INVALID_GOAL
    else:
        code = codes.GOAL_TOLERANCE_VIOLATED if goal.progress == 1.0 else codes.PATH_TOLERANCE_VIOLATED
    return kind.Result(error_code=code, error_string=report.message)
