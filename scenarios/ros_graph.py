"""Real node processes in a private domain, and a probe node that talks to them over DDS."""

import time
from pathlib import Path

import rclpy
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from velocity_kinematics.bundled import PACKAGE
from velocity_kinematics.demo.isolation import PrivateDomain
from velocity_kinematics.demo.processes import Process, end_all, node_command

DEADLINE = 60.0  # s: only a failing test waits this long, so it is generous enough for a loaded machine.
POLL = 0.01  # s between looks at a condition while no message arrives.
DEPTH = 1000  # Messages kept while the probe does not spin.


class Graph:
    """The probe, `node`, spins only inside `wait_for`, `spin_for` and the methods that wait."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self._domain = PrivateDomain()
        self.environment = self._domain.environment | {"ROS_LOG_DIR": str(folder), "PYTHONUNBUFFERED": "1"}
        self.context = rclpy.Context()
        rclpy.init(
            args=["--ros-args", "--disable-external-lib-logs"],
            context=self.context,
            domain_id=self._domain.id,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node("probe", context=self.context, start_parameter_services=False)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def run(self, command):
        """Start any command in this graph's domain."""
        self.processes.append(Process(command, self.environment, self.folder / f"{len(self.processes)}.out"))
        return self.processes[-1]

    def start(self, executable, namespace="", remap=(), **parameters):
        """Start one of our installed nodes. `remap` holds rules such as "joint_states:=other"."""
        command = node_command(PACKAGE, executable, parameters, self.folder / f"{len(self.processes)}.yaml")
        for rule in (f"__ns:=/{namespace.strip('/')}", *remap):
            command += ["-r", rule]
        return self.run(command)

    def wait_for(self, condition, what="a condition", timeout=DEADLINE):
        """Spin until `condition()` is true, and return its value. A failure shows every process's output."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            crashed = any(not process.running and "Traceback" in process.output for process in self.processes)
            if crashed or time.monotonic() > deadline:
                outputs = "".join(f"\n--- {each.command[0]}\n{each.output}" for each in self.processes)
                raise AssertionError(f"gave up waiting for {what}{outputs}")
            self.executor.spin_once(POLL)
        return value

    def spin_for(self, seconds):
        """For measuring over a span, or showing that nothing happens; otherwise use `wait_for`."""
        end = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() >= end, timeout=seconds + DEADLINE)

    def record(self, message_type, topic, qos=DEPTH):
        """A list that grows by each message on the topic."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def publisher(self, message_type, topic, qos=10, subscribers=1):
        """A publisher, once that many subscribers have been matched."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.wait_for(lambda: publisher.get_subscription_count() >= subscribers, f"a subscriber to {topic}")
        return publisher

    def stream(self, publisher, message, rate=100.0):
        """Publish a message, or what a function returns, until the returned timer is cancelled."""
        make = message if callable(message) else lambda: message
        return self.node.create_timer(1 / rate, lambda: publisher.publish(make()))

    def call(self, service_type, name, request=None):
        client = self.node.create_client(service_type, name)
        self.wait_for(client.service_is_ready, f"the service {name}")
        future = client.call_async(request or service_type.Request())
        self.wait_for(future.done, f"an answer from {name}")
        self.node.destroy_client(client)
        return future.result()

    def set_parameters(self, node, **values):
        """The result, with `successful` and `reason`."""
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        return self.call(SetParametersAtomically, f"{node}/set_parameters_atomically", request).result

    def close(self):
        end_all(self.processes)
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()
        self._domain.release()


def uses_shared_memory(pid):
    """Whether a process has mapped one of Fast DDS's segments."""
    return "/dev/shm/fast" in Path(f"/proc/{pid}/maps").read_text()
