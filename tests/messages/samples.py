"""One signal of each kind on each topic that carries it."""

import numpy as np

from weldcrawler.core import signals as s
from weldcrawler.core.area import Area
from weldcrawler.core.frame_faults import FrameFault
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.jpeg import to_jpeg
from weldcrawler.core.seam_map import Junction, LoopClosure, SeamMap, Skipped, Weld
from weldcrawler.core.states import FenceStatus, Hazard, Mode, Phase, RunKind
from weldcrawler.core.weld_strip import WeldStrip, WeldStrips
from weldcrawler.messages.topics import ROBOT_TOPICS, carrying

T = 1_800_000_000.25
IMAGE = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8)
LINE = np.array([0.5 + 0.25j, 0.5 + 1j, 0.75 + 2j])
FOUND = {"label": "porosité", "defect": True, "score": 0.5, "box": [1.0, 2.0, 3.0, 4.0]}
GRAPH = {
    "version": 1,
    "doubt": 0.125,
    "nodes": [
        [[0.5, 0.25], False, [[[0.0, 1.0], 0.25, ""]]],
        [[0.5, 1.0], True, [[[0.0, -1.0], 0.0, "end"]]],
    ],
    "edges": [[0, 1, [[0.5, 0.25], [0.5, 1.0]], "seam", 0.5]],
}
SIGNALS = [
    s.Frame(T, IMAGE),
    to_jpeg(s.Frame(T, IMAGE)),
    s.CameraInfo((8, 6), np.array([[5.0, 0, 4], [0, 5, 3], [0, 0, 1]]), np.arange(5) / 8, T),
    s.SeamView(T, (8, 6), True, 0.75, False, np.ones((3, 2)), np.arange(8.0).reshape(2, 2, 2)),
    s.SeamMask(T, (8, 6), lambda: IMAGE[..., 0]),
    s.SeamPath(T, LINE),
    s.WheelState(T, np.arange(4.0), np.arange(4.0) / 2),
    s.ImuReading(T, 0.5, 1 + 9j),
    s.MotionEstimate(T, Pose(1 + 2j, 0.5), Twist(0.25j, 0.5), 0.125, 0.25),
    s.SlipEstimate(T, 0.5j, 2.0),
    s.MapCorrection(T, 1 - 1j, 0.5, 0.25),
    s.MapTransform(T, 1 - 1j),
    s.StartPoint(T, 1 + 0.5j),
    s.Placement(T, True, s.MapCorrection(T, 1 - 1j, 0.5, 0.25)),
    s.WorkArea(T, Area(v_max=2.5)),
    s.FenceState(T, FenceStatus.ENFORCED, Area(-1, 1, 0, 2.5), 0.125),
    s.Gravity(T, -9j),
    s.PullReading(T, 150.0),
    s.Adhesion(T, True, 150, 50, 3, 0, 1, 0.125),
    s.BatteryVoltage(T, 12.0),
    s.PanTiltState(T, 0.5, 0.25, (0.0, 1.0)),
    s.CameraMount(T, np.array([0.1, 0, 0.2]), np.eye(3)),
    s.DriveState(T, True, "front left"),
    s.Command(T, Twist(0.25, -0.5)),
    s.GateState(T, Mode.ARMED, "no command", Hazard.SLIP),
    s.RunState(T, "run", RunKind.FOLLOW, Phase.FOLLOWING, 1.5),
    s.RecordState(T, "run", "", T, True),
    s.InspectionResult(
        T, "surface", (8, 6), "review", "", [FOUND | {"size_mm": [1.0, 2.0]}, FOUND], {}
    ),
    WeldStrips(
        T,
        np.arange(8) / 8j,
        [WeldStrip(b"jpeg", LINE, 0.125, 0.05, 0.014, 2e-4)],
        FrameFault.FROZEN,
    ),
    SeamMap(
        T,
        "run",
        [Weld(LINE)],
        [Junction(0.5 + 1j, "tee")],
        [Skipped(LINE, "low adhesion")],
        [LoopClosure(1, 2, 0.5j)],
        GRAPH,
        [0.5 + 0.25j],
    ),
]
SAMPLES = [(topic, signal) for signal in SIGNALS for topic in carrying(signal, tuple(ROBOT_TOPICS))]
