"""Fits the paper's small CNN or a ridge regression, from a video's instances to nugget sizes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.core.arrays import FloatArray
from weldcrawler.training import loop

BATCH = 32
PENALTIES = np.logspace(-0.5, 2, 6)  # with less, 20 welds are fitted exactly by chance


class Standardized(nn.Module):
    """Wraps a network so that its inputs and outputs have a mean of 0 and a deviation of 1."""

    def __init__(self, network: nn.Module, inputs: FloatArray, sizes: FloatArray) -> None:
        super().__init__()
        self.network = network
        for name, values in (("inputs", inputs), ("sizes", sizes)):
            scale = np.array([values.mean(0), values.std(0) + 1e-6], np.float32)
            self.register_buffer(name, torch.from_numpy(scale))

    def forward(self, image: Tensor) -> Tensor:
        mean, spread = self.get_buffer("inputs")
        size, size_spread = self.get_buffer("sizes")
        return self.network(((image - mean) / spread).permute(0, 3, 1, 2)) * size_spread + size


def cnn(instances: Sequence[FloatArray], sizes: FloatArray, steps: int) -> nn.Module:
    """Trains three convolutions and two dense layers, by Adam on the mean squared error."""
    inputs = torch.from_numpy(np.concatenate(instances))
    targets = torch.from_numpy(np.repeat(sizes, [len(each) for each in instances], 0)).float()
    layers: list[nn.Module] = []
    for before, after in ((inputs.shape[3], 16), (16, 32), (32, 32)):
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.ReLU()]
    layers += [
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(32 * 8 * 8, 64),
        nn.ReLU(),
        nn.Linear(64, 3),
    ]
    network = Standardized(nn.Sequential(*layers), inputs.numpy().ravel()[::7], sizes)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    batches = iter(torch.randint(len(inputs), (steps, BATCH)))

    def loss(model: nn.Module, _done: float) -> Tensor:
        chosen = next(batches)
        return functional.mse_loss(model(inputs[chosen]), targets[chosen])

    loop.fit(loop.Task(network, optimizer, loss, warm_up=0), loop.Budget(steps))
    return network.eval()


def ridge(instances: Sequence[FloatArray], sizes: FloatArray, steps: int = 0) -> nn.Module:
    """Fits a ridge regression. Each size takes the penalty with the least leave-one-out error."""
    features = np.concatenate(instances).reshape(len(sizes), -1).astype(float)
    line = nn.Linear(features.shape[1], 3, bias=False)
    network = Standardized(nn.Sequential(nn.Flatten(), line), features, sizes)
    x, y = ((a - a.mean(0)) / (a.std(0) + 1e-6) for a in (features, sizes))
    solvers = [np.linalg.solve(x.T @ x + p * np.eye(x.shape[1]), x.T) for p in PENALTIES]
    errors = [
        (((y - x @ solver @ y) / (1 - 1 / len(x) - np.diag(x @ solver))[:, None]) ** 2).sum(0)
        for solver in solvers
    ]
    weights = [solvers[best] @ y[:, size] for size, best in enumerate(np.argmin(errors, 0))]
    line.weight.data = torch.tensor(np.array(weights), dtype=torch.float32)
    return network.eval()


@torch.no_grad()
def predict(network: nn.Module, instances: FloatArray) -> FloatArray:
    """The predicted sizes, a row for each instance."""
    return network(torch.from_numpy(instances)).numpy()
