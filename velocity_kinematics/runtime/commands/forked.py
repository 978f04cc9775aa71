"""Planning in a copy of the servo's process, which sees the scene as it is and shares no lock with the cycle.

A thread would take Python's lock from the cycle, and could not be stopped when its goal ends.
"""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from velocity_kinematics.contact.reports import Fault, Report
from velocity_kinematics.control.status import Status
from velocity_kinematics.errors import MissingDependencyError, NoRouteError, VelocityKinematicsError
from velocity_kinematics.runtime.commands.goals import Steps, report_of

T = TypeVar("T")

_LONGEST = 120  # s after which the copy ends by itself: it has hung, or the servo is gone.
_NICENESS = 5  # The cycle comes first, and a busy machine still gives the plan a quarter of a core.


def in_a_fork(work: Callable[[], T]) -> Steps[T]:
    """What `work` returns. Whatever else it changes is lost. Forking takes a few cycles, so do it at rest."""
    context = multiprocessing.get_context("fork")
    answers, answer = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(work, answer), daemon=True)
    try:
        with answer:
            process.start()
        while not answers.poll():
            yield
        result: T | Report = answers.recv()
    except (EOFError, OSError) as error:
        raise Fault(Status.NO_ROUTE, f"the planning process gave no answer ({error!r})") from None
    finally:
        answers.close()
        if process.pid:
            process.kill()  # Waiting for it would hold up a cycle. The next start reaps it.
    if isinstance(result, Report):
        raise Fault(result.status, result.subject)
    return result


def _answer(work: Callable[[], object], answer: Connection) -> None:
    gc.freeze()  # The garbage that it inherits may hold handles of the middleware, which is not ours here.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_LONGEST)
    os.nice(_NICENESS)
    try:
        answer.send(work())
    except (NoRouteError, MissingDependencyError) as error:
        answer.send(Report(Status.NO_ROUTE, str(error)))
    except VelocityKinematicsError as error:
        answer.send(report_of(error))
