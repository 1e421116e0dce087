"""The networks' optimizers: Adam, as in the paper, or Adam with Muon for the hidden layers."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from cpslib.faults.task import TrainingConfig

MOMENTUM = 0.9
# Jordan et al. 2024: five iterations of this odd polynomial bring singular values close to 1.
NEWTON_SCHULZ_STEPS = 5
LINEAR_COEFFICIENT = 3.4445
CUBIC_COEFFICIENT = -4.775
QUINTIC_COEFFICIENT = 2.0315


def make_optimizers(network: nn.Module, config: TrainingConfig) -> list[Optimizer]:
    """Return optimizers that together update every parameter of `network` exactly once.

    Args:
        network: The network to train.
        config: Gives the learning rate. If it is `adapted`, Muon updates the hidden matrices.

    Returns:
        Adam, followed by Muon if that is used.
    """
    muon_parameters: list[Tensor] = []
    adam_parameters: list[Tensor] = []
    for name, parameter in network.named_parameters():
        if config.adapted and parameter.ndim == 2 and not name.startswith("output"):
            muon_parameters.append(parameter)
        else:
            adam_parameters.append(parameter)
    optimizers: list[Optimizer] = [Adam(adam_parameters, config.learning_rate, fused=True)]
    if muon_parameters:
        optimizers.append(Muon(muon_parameters, config.learning_rate))
    return optimizers


class Muon(Optimizer):
    """Nesterov momentum, with each matrix's update orthogonalised.

    Adam changes every weight by about the same amount, so it changes the output of a unit with
    thousands of inputs much more than that of a unit with ten. Muon's update does not grow with
    the input count, so one learning rate suits every window length. `torch.optim.Muon` is the same
    algorithm in bfloat16, which many CPUs lack.

    Args:
        matrices: The two-dimensional parameters to update.
        learning_rate: The spectral norm of each update.
    """

    def __init__(self, matrices: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__(matrices, {"lr": learning_rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update each matrix that has a gradient. `closure` is ignored."""
        (group,) = self.param_groups
        for weights in group["params"]:
            if weights.grad is None:
                continue
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            momentum.lerp_(weights.grad, 1 - MOMENTUM)
            direction = weights.grad.lerp(momentum, MOMENTUM)
            output_count, input_count = weights.shape
            if output_count <= input_count:
                update = _orthogonalize(direction)
            else:
                update = _orthogonalize(direction.T).T
            weights.sub_(update, alpha=group["lr"] * max(1, output_count / input_count) ** 0.5)


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Bring the singular values of a wide `matrix` close to 1, by Newton-Schulz iteration."""
    matrix = nn.functional.normalize(matrix, dim=(0, 1))  # type: ignore[arg-type]
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=CUBIC_COEFFICIENT, alpha=QUINTIC_COEFFICIENT)
        matrix = torch.addmm(matrix, factor, matrix, beta=LINEAR_COEFFICIENT)
    return matrix
