"""The detectors' presets, and the switches that turn each of the papers' ideas on and off."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

from weldcrawler.core.errors import InputError
from weldcrawler.training.detection.teacher import TeacherDesign
from weldcrawler.training.detection.yolo_cs import CsDesign
from weldcrawler.training.detection.yolo_weld import WeldDesign


@dataclass(frozen=True)
class Recipe:
    """A detector's network and its training settings."""

    kind: str
    design: WeldDesign | CsDesign
    side: int  # photos are shown with about side x side pixels; films train on windows this size
    batch: int
    rate: float  # the peak learning rate
    decay: float = 0.05
    backbone_rate: float = 1  # as a share of `rate`
    muon: bool = False
    # Photos
    dcn_loss: bool = False
    ahiou: bool = False
    copy_paste: bool = False
    mosaics: float = 0.4  # shares of the views
    balance: float = 0  # a class weighs the inverse of its count to this power
    weld_aware: bool = False  # wrap the network in `WeldAware`
    unlabelled: float = 0  # the share that are too distorted for boxes, which a teacher can label
    # Films
    scale: float = 1
    kmeans_anchors: bool = False
    inverted: float = 0.3
    generated: bool = False  # draw defects and borders into the views
    frozen: float = 0  # share of a fine-tuning for which the backbone is held still

    @property
    def view(self) -> dict[str, float]:
        """How the inspector is to show images to the network."""
        if self.kind == "xray":
            return {"scale": self.scale}
        return {"side": self.side, "weld_aware": self.weld_aware}

    @property
    def origin(self) -> str:
        """What the network starts from when it is given no weights."""
        return "imagenet" if self.kind == "surface" and not self.design.full_size else "scratch"


SMALL_YOLOV4 = CsDesign(
    False, restacked=False, bottom_up=True, separable=False, extra_pyramids=False, wide_bypass=False
)
PRESETS = {
    ("surface", "paper"): Recipe(
        "surface", WeldDesign(True), 640, 12, 1e-3, dcn_loss=True, ahiou=True, copy_paste=True
    ),
    # None of the paper's four changes won its ablation at this size: see docs/surface-model.md.
    ("surface", "pi"): Recipe(
        "surface", WeldDesign(False, msbcspelan=False), 512, 8, 4e-3, 0.1,
        backbone_rate=0.15, muon=True, balance=0.3, weld_aware=True,
    ),
    ("surface", "teacher"): Recipe(
        "surface", TeacherDesign(False, msbcspelan=False), 512, 32, 2e-3, 0.1,
        backbone_rate=0.02, muon=True, balance=0.5, weld_aware=True,
    ),
    ("xray", "paper"): Recipe(
        "xray", CsDesign(True), 416, 8, 1e-3, 5e-5,
        backbone_rate=0.1, kmeans_anchors=True, frozen=85 / 180,
    ),
    # Plain YOLOv4 won this one: see docs/xray-model.md.
    ("xray", "yolo"): Recipe(
        "xray", SMALL_YOLOV4, 224, 12, 6e-3, muon=True, scale=0.5, generated=True
    ),
}  # fmt: skip
SWITCHES = {
    "surface": ("msbcspelan", "dcn_loss", "ahiou", "copy_paste"),
    "xray": (
        "kmeans_anchors", "restacked", "bottom_up", "separable", "extra_pyramids", "wide_bypass"
    ),
}  # fmt: skip


def for_fine_tuning(recipe: Recipe) -> Recipe:
    """The recipe at half its learning rate, unless it is a paper's, which is for fine-tuning."""
    return recipe if recipe.design.full_size else replace(recipe, rate=recipe.rate / 2)


def for_distillation(recipe: Recipe) -> Recipe:
    """The recipe for a student: its backbone learns faster, and some views have no labels."""
    return replace(recipe, backbone_rate=0.3, decay=0.05, balance=0.5, unlabelled=0.35)


def with_switches(recipe: Recipe, changes: dict[str, bool]) -> Recipe:
    """The recipe with the named switches on or off. An unknown name is refused."""
    for name in changes:
        if name not in SWITCHES[recipe.kind]:
            known = ", ".join(SWITCHES[recipe.kind])
            raise InputError(name, f"not a switch of the {recipe.kind} detector, which has {known}")
    in_design = {field.name for field in fields(recipe.design)}
    design = replace(recipe.design, **{k: v for k, v in changes.items() if k in in_design})  # type: ignore[arg-type]
    others = {name: on for name, on in changes.items() if name not in in_design}
    return replace(recipe, design=design, **others)  # type: ignore[arg-type]
