"""Each idea of the two papers, against values worked out by hand or by plain arithmetic."""

import math
from dataclasses import replace

import numpy as np
import pytest

pytestmark = pytest.mark.torch


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


def test_ahiou(torch):
    from weldcrawler.training.detection.losses import ahiou_loss, mid_iou

    # A 16x4 label with its centroid at (6, 2), and a 12x4 box whose middle is at (12, 3).
    truth = torch.tensor([[0.0, 0, 16, 4, 6, 2]])
    box = torch.tensor([[6.0, 1, 18, 5]])
    iou = 30 / 82
    diagonal = 18**2 + 5**2
    ww = 2 * 4 / (4 + 2)
    hh = 2 * 2 / (4 + 2)
    distance = (hh * 4**2 + ww * 1**2) / diagonal
    centroid = math.hypot(6, 1) / math.sqrt(diagonal)
    shape = (1 - math.exp(-hh * 4 / 16)) ** 4
    ratio = 1.25 - iou / 2
    shared = (14 * ratio - 4) * (4 * ratio - 1)
    inner = shared / (112 * ratio**2 - shared)
    knee = math.log(1 + 0.3 / 0.95)
    mid = knee + (1 - knee) * (iou - 0.3) / 0.65
    paper = (1 - iou + distance + centroid + shape / 2) + iou - inner - mid
    assert ahiou_loss(box, truth).item() == pytest.approx(paper + 1, abs=1e-5)
    assert ahiou_loss(truth[:, :4], torch.tensor([[0.0, 0, 16, 4, 8, 2]])) == pytest.approx(
        0, abs=1e-5
    )
    steps = mid_iou(torch.tensor([0, 0.19, 0.2999, 0.3001, 0.95, 1]))
    assert steps.tolist() == pytest.approx([0, math.log(1.2), knee, knee, 1, 1], abs=1e-3)


def test_dcn_loss(torch):
    from weldcrawler.training.detection.losses import dcn_weights

    logits = torch.tensor([[2.0, 0], [1, -1], [0, 3], [0, 0]])
    positives = torch.tensor([0, 1, 2])
    labels = torch.tensor([0, 1, 1])
    iou = torch.tensor([0.2, 0.5, 0.8])
    counts = torch.tensor([90.0, 10])

    def compensation(margin, count):
        return math.log(1 + math.exp(-margin / math.log(1 + count)))

    expected = [
        [1 * compensation(2, 90), 0.1],
        [0.5, 0.6 * math.exp(0.5) * compensation(-2, 10)],
        [0.5, 0.4 * math.exp(0.2) * compensation(3, 10)],
        [0.5, 0.1],  # the rare class's negatives weigh a fifth of the common one's
    ]
    weights = dcn_weights(logits, positives, labels, iou, counts)
    assert weights.numpy() == pytest.approx(2 * np.array(expected), abs=1e-5)


@pytest.mark.parametrize(("stride", "kernel"), [(4, 3), (8, 5), (16, 7), (32, 9)])
def test_msbcspelan_sees_further_at_each_stage(torch, stride, kernel):
    from weldcrawler.training.detection.yolo_weld import WeldDesign

    def reach(multi_scale):
        block = WeldDesign(True, multi_scale).block(8, 8, 8, stride).double().eval()
        x = torch.randn(1, 8, 61, 61, dtype=torch.double, requires_grad=True)
        block(x)[..., 30, 30].sum().backward()
        weights = sum(p.numel() for p in block.parameters() if p.ndim == 4)
        return int(x.grad.abs().sum((0, 1, 2)).count_nonzero()), weights

    # Twice: two depthwise kernels in a row, then a 3x3. YOLOv9's has three 3x3 there.
    step = 3 * 8 * 4 + 2 * (4 * 12 + 12 * kernel**2 + 12 * 4) + 12 * 8 + 9 * 8 * 8
    assert reach(True) == (1 + 2 * (2 * (kernel - 1) + 2), 2 * 8 * 8 + 2 * step + 32 * 8)
    assert reach(False)[0] == 1 + 2 * 3 * 2


def test_copy_paste_favours_rare_defects_and_covers_no_label():
    from weldcrawler.inspection.boxes import iou
    from weldcrawler.training.detection.augment import CopyPaste, Example

    def example(label, count):
        image = np.zeros((200, 200, 3), np.uint8)
        image[20:40, 20:50] = 200
        return [Example(image, np.array([[20, 20, 50, 40, 30, 30, label]], "f4"))] * count

    examples = [*example(0, 2), *example(1, 64), *example(2, 4)]
    paste = CopyPaste(examples, [False, True, True])
    rng = np.random.default_rng(0)
    labels = []
    for _ in range(400):
        image, boxes, *_ = paste(examples[0], 1, rng)
        assert np.count_nonzero(iou(boxes, boxes)) == len(boxes)
        for left, top, right, bottom, x, _, label in boxes[1:]:
            assert image[int(top) + 2 : int(bottom) - 1, int(left) + 2 : int(right) - 1].min() > 100
            assert (x - left) / (right - left) == pytest.approx(1 / 3, abs=0.01)
            labels.append(int(label))
    # A class is drawn by the inverse root of its count: 1/8 against 1/2. A good weld never is.
    assert np.bincount(labels) / len(labels) == pytest.approx([0, 0.2, 0.8], abs=0.04)


def test_windows_keep_boxes_on_their_objects():
    from weldcrawler.training.detection.augment import Example, Jitter, mosaic, random_window

    image = np.full((120, 160, 3), 128, np.uint8)
    rng = np.random.default_rng(0)
    image[40:60, 50:90] = 255
    example = Example(image, np.array([[50, 40, 90, 60, 70, 50, 0]], "f4"))
    for _ in range(20):
        panes = [
            random_window(example, (200, 200), 0.8, Jitter(0.3, 0.1, 0), rng) for _ in range(4)
        ]
        whole, boxes, *_ = mosaic(panes)
        assert len(boxes) == 4
        for box in boxes:
            x, y = (box[4:6] // 200 * 200).astype(int)
            rows, columns = np.nonzero(whole[y : y + 200, x : x + 200, 0] > 191)
            seen = columns.min() + x, rows.min() + y, columns.max() + x + 1, rows.max() + y + 1
            assert box[:4] == pytest.approx(seen, abs=0.6)


def test_labels_keep_to_their_own_view_and_the_better_fit_takes_a_shared_cell(torch):
    from weldcrawler.training.detection.assignment import assign_task_aligned
    from weldcrawler.training.detection.blocks import Prediction

    cells = torch.tensor([[10.0, 10, 8], [50, 50, 8]])
    boxes = torch.tensor([[0.0, 0, 20, 20], [40, 40, 60, 60]]).expand(2, 2, 4)
    labels = torch.tensor(
        [[0.0, 0, 20, 40, 0, 0, 0, 1], [0, 0, 20, 25, 0, 0, 1, 1], [40, 40, 60, 80, 0, 0, 0, 0]]
    )
    chosen, truth, scores = assign_task_aligned(
        Prediction(boxes, torch.zeros(2, 2, 2), None, cells), labels
    )
    assert (chosen.tolist(), truth.tolist()) == ([2, 1], labels[1:].tolist())
    assert scores.tolist() == pytest.approx([0.8, 0.5])


def test_gptq_rounding_keeps_to_the_levels_and_beats_the_nearest_ones(torch):
    from weldcrawler.training.quantization import WEIGHT_LEVELS, gptq_round

    weights = torch.randn(2, 5, 24)
    inputs = (torch.randn(2, 24, 4) @ torch.randn(2, 4, 500)).relu()
    step = weights.abs().amax(2, keepdim=True) / WEIGHT_LEVELS
    ours = gptq_round(weights, inputs @ inputs.mT)
    nearest = (weights / step).round() * step
    assert torch.allclose(ours / step, (ours / step).round(), atol=1e-3)
    assert torch.allclose(ours.abs().amax(2), weights.abs().amax(2))
    assert ((ours - weights) @ inputs).norm() < 0.8 * ((nearest - weights) @ inputs).norm()


def test_k_means_finds_planted_sizes(torch):
    from weldcrawler.training.detection.anchors import cluster

    paper = [(15, 19), (26, 25), (51, 20), (28, 38), (41, 39), (15, 160), (135, 24), (64, 74)]
    paper.append((300, 29))
    sizes = torch.tensor(paper).repeat(30, 1) * (1 + 0.005 * torch.randn(270, 2))
    assert cluster(sizes).numpy() == pytest.approx(np.array(paper), rel=0.01)
    assert cluster(sizes[:1]).shape == (9, 2)


@pytest.mark.parametrize(("kernel", "stride", "side"), [(5, 1, 6), (3, 2, 8), (5, 2, 7), (9, 1, 2)])
def test_the_quick_depthwise_gradient_is_pytorchs(torch, kernel, stride, side):
    from weldcrawler.training.detection.blocks import Depthwise

    layer = Depthwise(4, kernel, stride)
    x = torch.randn(3, 4, side, side + 2, requires_grad=True)
    ours, theirs = (
        torch.autograd.grad(layer.train(mode)(x).sin().sum(), (x, layer.weight))
        for mode in (True, False)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_folding_for_export_changes_no_output(torch):
    from weldcrawler.training.detection.gelan import RepConv

    layer = RepConv(4)
    x = torch.randn(2, 4, 6, 6)
    layer(3 * x + 1)
    before = layer.eval()(x)
    layer.fold()
    assert len(layer.branches) == 1
    torch.testing.assert_close(layer(x), before)


def test_the_papers_networks_have_their_published_sizes(torch):
    from torch.utils.flop_counter import FlopCounterMode

    from weldcrawler.training.detection import presets, task

    def size(recipe, classes, side):
        with torch.device("meta"), FlopCounterMode(display=False) as counter:
            network = task.build_network(recipe, classes, [], False).eval()
            network.auxiliary = None
            network(torch.zeros(1, 3, side, side))
        return sum(p.numel() for p in network.parameters()) / 1e6, counter.get_total_flops() / 1e9

    weld = presets.PRESETS["surface", "paper"]
    cs2 = presets.PRESETS["xray", "paper"]
    assert size(weld, 10, 640) == pytest.approx((31.0, 117.1), rel=0.02)
    yolov9 = presets.with_switches(weld, {"msbcspelan": False})
    assert size(yolov9, 10, 640) == pytest.approx((31.4, 118.2), rel=0.02)
    yolov4 = dict.fromkeys(presets.SWITCHES["xray"], False) | {"bottom_up": True}
    assert size(presets.with_switches(cs2, yolov4), 80, 416) == pytest.approx(
        (64.4, 60.1), rel=0.01
    )


@pytest.mark.parametrize(("kind", "preset"), [("surface", "pi"), ("xray", "yolo")])
def test_every_switch_changes_the_loss(torch, kind, preset):
    from weldcrawler.training.detection import augment, presets, sampler, task
    from weldcrawler.training.detection.data import BoxData

    image = np.random.default_rng(0).integers(0, 255, (90, 90, 3), np.uint8)
    boxes = np.array([[5, 5, 20, 15, 9, 9, 0], [60, 60, 80, 85, 70, 70, 1]], "f4")
    examples = [augment.Example(image, boxes)]

    def loss(changes, examples=examples):
        torch.manual_seed(0)
        recipe = presets.with_switches(replace(presets.PRESETS[kind, preset], side=64), changes)
        network = task.build_network(recipe, 2, examples, False)
        drawn = sampler.ViewSampler(recipe, BoxData({"a": True, "b": True}, examples, ["a"]))
        return task.build_task(network, drawn, False).loss(network, 0).item()

    off = dict.fromkeys(presets.SWITCHES[kind], False)
    losses = [loss(off), *(loss(off | {name: True}) for name in off)]
    assert (len(set(losses)), loss(off)) == (len(losses), losses[0])
    nothing_labelled = [augment.Example(image, boxes[:0])]
    every = {name: name != "kmeans_anchors" for name in off}
    assert np.isfinite([*losses, loss(every, nothing_labelled)]).all()
