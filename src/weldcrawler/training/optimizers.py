"""The optimizer: AdamW, with Muon for convolutions, which learns more when steps are few."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from weldcrawler.training.device import mixed_precision

MOMENTUM = 0.9


def orthogonalize(matrices: Tensor) -> Tensor:
    """Brings each matrix's singular values near 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x


class MuonAdamW(torch.optim.AdamW):
    """AdamW, except that groups marked `muon` step along their orthogonalized momentum.

    Those steps are scaled to AdamW's size. PyTorch's own Muon takes matrices only, and no other
    parameters beside them.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in (group for group in self.param_groups if group.get("muon")):
            weights = group["params"]
            for weight in (weight for weight in weights if "momentum" not in self.state[weight]):
                self.state[weight] = {"momentum": torch.zeros_like(weight), "step": torch.zeros(())}
            momenta = [self.state[weight]["momentum"] for weight in weights]
            gradients = [weight.grad for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
            torch._foreach_lerp_(gradients, momenta, MOMENTUM)
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            by_shape: dict[torch.Size, list[Tensor]] = {}
            for weight in weights:
                by_shape.setdefault(weight.shape, []).append(weight)
            for shape, alike in by_shape.items():
                ahead = torch.stack([weight.grad for weight in alike]).flatten(2)  # type: ignore[misc]
                with mixed_precision():
                    steps = orthogonalize(ahead).float().reshape(-1, *shape)
                size = group["lr"] * 0.2 * max(ahead.shape[1:]) ** 0.5
                torch._foreach_sub_(alike, steps.unbind(), alpha=size)
            for weight in weights:
                weight.grad = None  # so AdamW passes it by
        super().step()


def build_optimizer(
    network: nn.Module, rate: float, decay: float, backbone: float, muon: bool = False
) -> MuonAdamW:
    """An optimizer whose backbone learns at the share `backbone` of the learning rate.

    Biases and gains have no weight decay.
    """
    groups: dict[tuple[float, float, bool], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        share = backbone if "backbone" in name.split(".") else 1
        # Not depthwise filters, nor the first and the last layers.
        inner = parameter.ndim == 4 and parameter.shape[1] > 3 and "out_" not in name
        key = rate * share, decay * (parameter.ndim > 1), muon and inner
        if parameter.requires_grad:
            groups.setdefault(key, []).append(parameter)
    settings = [
        dict(zip(("lr", "weight_decay", "muon"), key, strict=True), params=group)
        for key, group in groups.items()
    ]
    return MuonAdamW(settings, fused=True)
