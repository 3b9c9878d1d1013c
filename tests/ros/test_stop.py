"""`crawler stop`, `status`, `arm` and `reset`. No test can reach a robot that it did not start."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
import uuid

import pytest

from stop import with_private_shared_memory
from weldcrawler.cli import main, running
from weldcrawler.core.area import Area
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.resources import resource
from weldcrawler.core.signals import BatteryVoltage, DriveState, MotionEstimate, RunState, WorkArea
from weldcrawler.core.states import Outcome, Phase, RunKind
from weldcrawler.messages.topics import carrying
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.stack import gate_socket, transport
from weldcrawler.stack.gate_requests import STATUS_TOPICS, GateRequests
from weldcrawler.stack.gate_server import MAX_CLIENTS, GateServer
from weldcrawler.stack.gate_socket import GateAddress
from weldcrawler.stack.processes import node_environment
from weldcrawler.stack.wiring import STAGES


def unique_name():
    return f"t{uuid.uuid4().hex}"


class ServedGate:
    """A real gate behind its socket, without ROS. Holding `lock` freezes it."""

    def __init__(self, source, domain, namespace):
        self.gate = STAGES["gate"].build(load_parameters())
        self.lock = threading.Lock()
        self.requests = GateRequests(self._call)
        self.address = GateAddress.new(source, domain, namespace)
        self.server = GateServer(self.address, self._answer)
        self.server.start()

    def _answer(self, request, user):
        with self.lock:
            return self.requests.answer(request, user)

    def _call(self, service, *arguments):
        reply = getattr(self.gate, service)(*arguments)
        self.report(self.gate.on_tick(time.time()))
        return reply

    def report(self, signals):
        for signal in signals:
            for topic in carrying(signal, ("gate/state", "gate/fence")):
                self.requests.take(topic, signal)

    @property
    def mode(self):
        return gate_socket.ask([self.address], "status")[self.address]["mode"]

    def connect(self):
        client = socket.socket(socket.AF_UNIX)
        client.connect(self.address.path)
        return client


@pytest.fixture
def serve(monkeypatch):
    """Starts a gate. The commands in this process see only those."""
    served = []

    def ours():
        addresses = [gate.address for gate in served]
        return [address for address in gate_socket.running_gates() if address in addresses]

    def start(domain, namespace="", source="robot"):
        served.append(ServedGate(source, domain, namespace))
        return served[-1]

    monkeypatch.setattr(running, "running_gates", ours)
    monkeypatch.delenv("ROS_DOMAIN_ID", raising=False)
    yield start
    for gate in served:
        gate.server.close()


@pytest.mark.parametrize("command", ["stop", "status", "arm", "reset"])
def test_with_no_robot_nothing_succeeds(crawler, serve, command):
    serve(201).server.close()
    assert crawler(command) == (2, [], "crawler: this computer: no robot is running\n")


def test_stop_holds_until_reset(crawler, serve):
    serve(201)
    steps = [
        ("arm", 0, "armed"),
        ("stop", 0, "estop"),
        ("arm", 1, "estop"),
        ("status", 0, "estop"),
        ("reset", 0, "disarmed"),
    ]
    for command, expected, mode in steps:
        status, [answer], _ = crawler(command)
        assert (status, answer["success"], answer["mode"]) == (expected, not expected, mode)


def test_reset_is_refused_while_the_button_is_pressed(crawler, serve):
    served = serve(201)
    served.report(served.gate.on_drive(DriveState(0, button=True), time.time()))
    status, [answer], error = crawler("reset")
    assert (status, answer["mode"]) == (1, "estop")
    assert "the e-stop button is pressed" in error


def test_stop_reaches_every_robot_and_arm_and_reset_never_guess(crawler, serve, monkeypatch):
    gates = serve(201), serve(201, "/r1"), serve(202, "/a" * 100)
    for command in ("arm", "reset"):
        status, _, error = crawler(command)
        assert status == 2
        assert "the robot in domain 201 and the robot /r1 in domain 201 and the robot /a/a" in error
        assert crawler(command, "--domain", 201)[0] == 2
    assert crawler("stop", "--domain", 203)[0] == 2
    assert crawler("arm", "--namespace", "/a" * 99)[0] == 2
    assert [gate.mode for gate in gates] == ["disarmed"] * 3
    assert crawler("arm", "--namespace", "/a" * 100)[0] == 0
    assert crawler("stop", "--namespace", "/")[0] == 0
    assert [gate.mode for gate in gates] == ["estop", "disarmed", "armed"]
    monkeypatch.setenv("ROS_DOMAIN_ID", "202")
    assert crawler("stop")[0] == crawler("reset")[0] == 0
    assert [gate.mode for gate in gates] == ["estop", "estop", "disarmed"]


def test_the_shells_domain_spares_other_simulations_but_no_real_robot(crawler, serve, monkeypatch):
    gates = serve(201, source="simulation"), serve(202, source="mock"), serve(203)
    monkeypatch.setenv("ROS_DOMAIN_ID", "202")
    status, answers, _ = crawler("stop")
    assert (status, [answer["source"] for answer in answers]) == (0, ["mock", "robot"])
    assert [gate.mode for gate in gates] == ["disarmed", "estop", "estop"]
    monkeypatch.setenv("ROS_DOMAIN_ID", "misspelt")
    assert crawler("stop")[0] == 0
    assert gates[0].mode == "estop"


def test_another_user_may_stop_and_look_but_not_arm_or_reset(serve):
    requests = serve(201).requests
    steps = [
        ("arm", False, "disarmed"),
        ("stop", True, "estop"),
        ("reset", False, "estop"),
        ("status", True, "estop"),
    ]
    for request, success, mode in steps:
        answer = requests.answer(request, os.geteuid() + 1)
        assert (answer["success"], answer["mode"]) == (success, mode)
    assert requests.answer("reset", 0)["mode"] == "disarmed"


def test_a_frozen_gate_is_a_failure_and_holds_up_no_other(crawler, serve, monkeypatch):
    frozen, other = serve(201), serve(202)
    with frozen.lock, monkeypatch.context() as patch:
        patch.setattr(gate_socket, "TIMEOUT", 0.5)
        status, answers, error = crawler("stop")
    assert (status, [answer["success"] for answer in answers]) == (1, [False, True])
    [line] = error.splitlines()
    assert line.startswith("crawler: robot in domain 201: stop failed: the gate did not answer")
    assert other.mode == "estop"


@pytest.mark.parametrize(("command", "mode"), [("arm", "disarmed"), ("stop", "estop")])
def test_of_requests_that_timed_out_only_stop_takes_effect(
    crawler, serve, monkeypatch, command, mode
):
    served = serve(201)
    with served.lock, served.connect() as earlier, monkeypatch.context() as patch:
        earlier.sendall(b"status\n")
        patch.setattr(gate_socket, "TIMEOUT", 0.1)
        assert crawler(command)[0] == 1
    assert served.mode == mode


def test_rude_clients_change_nothing_and_do_not_block_a_stop(crawler, serve):
    served = serve(201)
    habits = [b"", b"ar", b"status\n", b"\xff\x00\n", b"arm" * 1000, b"recover\n"]
    with contextlib.ExitStack() as stack:
        for words in habits * (MAX_CLIENTS // 2 + 2):  # none reads its answer or hangs up
            stack.enter_context(served.connect()).sendall(words)
        assert served.mode == "disarmed"
        assert crawler("stop")[0] == 0


def test_status_shows_the_run_and_drops_a_silent_reading(serve, capsys, monkeypatch):
    requests = serve(201).requests
    requests.take("battery", BatteryVoltage(0, 11.94))
    requests.take(
        "run/state",
        RunState(0, "tank", RunKind.SURVEY, Phase.ENDED, 3.2, Outcome.FAULT, "no frames"),
    )
    requests.take("run/state", RunState(0, phase=Phase.REFUSED))
    assert main(["status"]) == 0
    text = capsys.readouterr().out
    assert "battery   11.9 V" in text
    assert "survey tank, 3.20 m, fault: no frames" in text
    monkeypatch.setitem(STATUS_TOPICS, "battery", 0)
    main(["status"])
    assert "battery   no reading" in capsys.readouterr().out


def test_status_shows_an_area_only_while_the_gate_enforces_it(crawler, serve, capfd):
    served = serve(201)
    gate = served.gate

    def check(fence, text):
        served.report(gate.on_tick(time.time()))
        shown = crawler("status")[1][0]["fence"]
        shown.pop("outline", None)
        assert shown == fence
        main(["status"])
        assert f"fence     {text}\n" in capfd.readouterr().out

    def stand(uncertainty):
        now = time.time()
        served.report(gate.on_motion(MotionEstimate(now, Pose(0j, 0), Twist(), uncertainty), now))

    stand(uncertainty=0.1)
    check({"status": "none"}, "none")
    served.report(gate.on_job_area(WorkArea(0, Area(-1, 1.5, -0.1, 2)), time.time()))
    enforced = {"status": "enforced", "u": [-1, 1.5], "v": [-0.1, 2]}
    check(enforced, "u -1 to 1.5 m, v -0.1 to 2 m, for the midpoint")
    stand(uncertainty=0)  # as after a restart of the odometry
    check({"status": "unlocated"}, "none until the robot's place is known")
    gate.recover(True)
    check({"status": "recovery"}, "none during recovery")


@pytest.mark.parametrize(("script", "words"), [("scripts/crawler", []), ("run", ["crawler"])])
def test_stop_needs_only_the_standard_library_and_no_set_up(serve, script, words):
    served = serve(201, unique_name())
    command = [sys.executable, "-I", "-S", resource(script), *words, "stop"]
    command += ["--namespace", served.address.namespace]
    subprocess.run(command, env={"CRAWLER_CACHE": os.devnull}, check=True)
    assert served.mode == "estop"


@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize(("limit", "pilot"), [("212992\n", "shared"), ("4194304\n", "udp")])
def test_frames_go_by_udp_only_where_they_fit(tmp_path, monkeypatch, network, limit, pilot):
    (tmp_path / "limit").write_text(limit)
    monkeypatch.setattr(transport, "BUFFER_LIMIT", tmp_path / "limit")
    variable = transport.PROFILE_VARIABLE
    for name, expected in (("pilot", pilot), ("gate", "udp")):
        monkeypatch.setenv(variable, node_environment(network)[variable])
        transport.choose_for_node(name)
        assert os.environ[variable] == transport.profile(expected, network)
        assert os.path.isfile(os.environ[variable])


@pytest.mark.system
def test_after_a_logout_it_drives_on_and_a_new_shell_stops_it():
    trial = [sys.executable, resource("tests/ros/logout_trial.py"), unique_name()]
    path = os.pathsep.join([str(resource("benchmarks")), os.environ.get("PYTHONPATH", "")])
    env = os.environ | {"PYTHONPATH": path}
    subprocess.run(with_private_shared_memory(trial), env=env, check=True)
