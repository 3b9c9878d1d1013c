"""Deletes a mock robot's shared memory, and then drives and stops it. test_stop.py runs this."""

import json
import os
import subprocess
import sys
import time

from mocked import AREA, Mocked
from stop import DDS_NOTICE_TIME, remove_shared_memory, shell

# A ROS user's call, with Fast DDS's own defaults. A reply can be lost while DDS is still matching.
CALL_ESTOP = """
import sys, rclpy
from std_srvs.srv import Trigger
rclpy.init()
node = rclpy.create_node("caller", namespace=sys.argv[1])
client = node.create_client(Trigger, "estop")
client.wait_for_service(30)
for _ in range(5):
    reply = client.call_async(Trigger.Request())
    rclpy.spin_until_future_complete(node, reply, timeout_sec=2)
    if reply.done():
        sys.exit(not reply.result().success)
sys.exit("no answer")
"""


def check(robot):
    robot.until(lambda: shell(robot, "arm").returncode == 0)
    robot.until(lambda: robot.gate.mode == "armed")
    robot.follow()
    robot.until(lambda: json.loads(shell(robot, "status --json").stdout)["run"])
    remove_shared_memory(robot)
    time.sleep(DDS_NOTICE_TIME)
    start = robot.bench.v
    robot.until(lambda: robot.bench.v < start - 0.05, lambda: robot.drive(-0.2), seconds=20)
    status = json.loads(shell(robot, "status --json").stdout)
    assert (status["source"], status["run"]["kind"]) == ("mock", "follow")
    assert status["fence"]["u"] == status["fence"]["v"] == [-50, 50]

    assert shell(robot, "stop").returncode == 0
    robot.until(lambda: robot.gate.mode == "estop" and robot.bench.shorted, seconds=5)
    assert shell(robot, "reset").returncode == shell(robot, "arm").returncode == 0
    robot.until(lambda: not robot.bench.shorted, lambda: robot.drive(0.1), seconds=5)
    caller = [sys.executable, "-c", CALL_ESTOP, robot.node.get_namespace()]
    subprocess.run(caller, env=os.environ | {"ROS_DOMAIN_ID": str(robot.domain)}, check=True)
    robot.until(lambda: robot.gate.mode == "estop" and robot.bench.shorted, seconds=5)


if __name__ == "__main__":
    with Mocked(AREA, namespace=sys.argv[1]) as mocked:
        check(mocked)
    assert "Traceback" not in mocked.output, mocked.output
