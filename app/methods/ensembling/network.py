"""The Stack Overflow winner's stacker: the mean of ten networks with one hidden layer each."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from app.methods.arrays import Floats, Singles
from app.methods.estimators.boltzmann import MINIBATCH, sigmoid

NETWORKS = 10

_LEAST_PROBABILITY = 1e-4
_EPOCHS = 60
_ROWS_AT_ONCE = 2000


def schedule(epoch: int) -> tuple[float, float]:
    """The Stack Overflow write-up's learning rate and momentum.

    >>> schedule(0), round(schedule(50)[1], 2)
    ((0.005, 0.5), 0.99)
    """
    momentum = 0.5 + 0.49 * min(epoch / 50, 1)
    return 0.01 * 0.98**epoch * (1 - momentum), momentum


def _inputs(members: Floats) -> Singles:
    """Probabilities, and their logarithms, by which a network can tell the unlikely apart."""
    rows = np.hstack(list(members))
    logs = np.log(np.maximum(rows, _LEAST_PROBABILITY)) / -np.log(_LEAST_PROBABILITY)
    return np.hstack([rows, 2 * logs]).astype(np.float32)


@dataclass(frozen=True)
class NetworkStack:
    """Each array has the networks on its first axis, so that they are all trained at once."""

    centre: Singles
    parameters: list[Singles]

    def combine(self, members: Floats) -> Floats:
        inputs = _inputs(members) - self.centre
        parts = np.array_split(inputs, -(-len(inputs) // _ROWS_AT_ONCE))
        signals = (self._signals(self._hidden(part)).astype(np.float64) for part in parts)
        return np.vstack([softmax(each, axis=2).mean(axis=0) for each in signals])

    def _hidden(self, inputs: Singles) -> Singles:
        return sigmoid(inputs @ self.parameters[0] + self.parameters[1])

    def _signals(self, hidden: Singles) -> Singles:
        # Centred units keep the learning rate stable however many there are.
        signals: Singles = (hidden - 0.5) @ self.parameters[2] + self.parameters[3]
        return signals

    def gradients(
        self, inputs: Singles, ideal: Singles, random: np.random.Generator | None
    ) -> list[Singles]:
        """Differentiate the summed cross-entropy. With `random`, units fire by chance."""
        hidden = fired = self._hidden(inputs)
        if random:
            fired = (random.random(hidden.shape, np.float32) < hidden).astype(np.float32)
        slopes = softmax(self._signals(fired), axis=2) - ideal
        below = slopes @ self.parameters[2].mT * hidden * (1 - hidden)
        return [
            inputs.mT @ below,
            below.sum(axis=1, keepdims=True),
            (fired - 0.5).mT @ slopes,
            slopes.sum(axis=1, keepdims=True),
        ]


def fit_network_stack(
    members: Floats, targets: Floats, *, units: int, stochastic: bool, seed: int
) -> NetworkStack:
    random, inputs, classes = np.random.default_rng(seed), _inputs(members), members.shape[2]
    ideal = np.equal.outer(targets, np.arange(classes)).astype(np.float32)
    rows, width = inputs.shape
    parameters = [
        random.normal(0, 1 / np.sqrt(width), (NETWORKS, width, units)),
        np.zeros((NETWORKS, 1, units)),
        np.zeros((NETWORKS, units, classes)),
        np.tile(np.log(ideal.mean(axis=0) + 0.5 / rows), (NETWORKS, 1, 1)),
    ]
    stack = NetworkStack(inputs.mean(axis=0), [each.astype(np.float32) for each in parameters])
    inputs -= stack.centre
    speeds = [np.zeros_like(each) for each in stack.parameters]
    for epoch in range(_EPOCHS):
        rate, momentum = schedule(epoch)
        orders = random.permuted(np.tile(np.arange(rows), (NETWORKS, 1)), axis=1)
        for batch in np.array_split(orders, -(-rows // MINIBATCH), axis=1):
            gradients = stack.gradients(inputs[batch], ideal[batch], random if stochastic else None)
            for parameter, speed, gradient in zip(stack.parameters, speeds, gradients, strict=True):
                speed *= momentum
                speed -= rate * gradient
                parameter += speed
    return stack
