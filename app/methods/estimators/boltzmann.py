"""A restricted Boltzmann machine, trained by one step of contrastive divergence (Hinton, 2002)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit, softmax

from app.methods.arrays import Floats, Progress, Singles

MINIBATCH = 100
# These are the Stack Overflow write-up's. The rate applies to a minibatch's summed gradients.
_LEARNING_RATE, _MOMENTUM, _WEIGHT_DECAY = 0.001, 0.9, 0.0002


def sigmoid(signal: Singles) -> Singles:
    """Apply it in place, through tanh, which is several times faster than SciPy's `expit`."""
    signal *= 0.5
    np.tanh(signal, out=signal)
    signal += 1
    signal *= 0.5
    return signal


@dataclass(frozen=True)
class Machine:
    """The last `labels` visible units are one softmax group, with a unit for each class."""

    weights: Singles
    visible_bias: Singles
    hidden_bias: Singles
    labels: int

    @property
    def inputs(self) -> int:
        return len(self.weights) - self.labels

    def unlabelled(self) -> tuple[Singles, Singles]:
        """The weights and biases from the inputs, with the label units at their usual values."""
        usual = softmax(self.visible_bias[self.inputs :]) if self.labels else self.visible_bias[:0]
        return self.weights[: self.inputs], self.hidden_bias + usual @ self.weights[self.inputs :]

    def classify(self, inputs: csr_array) -> Floats:
        """Exactly, from the free energy of the inputs with each label in turn."""
        signal = inputs @ self.weights[: self.inputs] + self.hidden_bias
        energies = [
            bias + np.logaddexp(0, signal + weights).sum(axis=1, dtype=np.float64)
            for weights, bias in zip(
                self.weights[self.inputs :], self.visible_bias[self.inputs :], strict=True
            )
        ]
        return softmax(np.column_stack(energies), axis=1)


def train_machine(
    visible: csr_array | Singles,
    labels: int,
    hidden: int,
    epochs: int,
    random: np.random.Generator,
    progress: Progress,
) -> Machine:
    rows, units = visible.shape
    inputs = units - labels
    usual = np.clip(np.asarray(visible.mean(axis=0)), 0.5 / rows, 1 - 0.5 / rows)
    machine = Machine(
        0.01 * random.standard_normal((units, hidden), np.float32),
        np.r_[logit(usual[:inputs]), np.log(usual[inputs:])].astype(np.float32),
        np.zeros(hidden, np.float32),
        labels,
    )
    parameters = machine.weights, machine.visible_bias, machine.hidden_bias
    speeds = [np.zeros_like(each) for each in parameters]
    for epoch in range(epochs):
        for batch in np.array_split(random.permutation(rows), -(-rows // MINIBATCH)):
            steps = _contrast(machine, visible[batch], random)
            steps[0] -= np.float32(_LEARNING_RATE * len(batch) * _WEIGHT_DECAY) * machine.weights
            for parameter, speed, step in zip(parameters, speeds, steps, strict=True):
                speed *= _MOMENTUM
                speed += step
                parameter += speed
        progress((epoch + 1) / epochs)
    return machine


def _contrast(
    machine: Machine, seen: csr_array | Singles, random: np.random.Generator
) -> list[Singles]:
    """The step that makes the rows more likely, and their reconstructions less."""
    inputs, rate = machine.inputs, np.float32(_LEARNING_RATE)
    hidden = sigmoid(seen @ machine.weights + machine.hidden_bias)
    fired = (random.random(hidden.shape, np.float32) < hidden).astype(np.float32)
    dreamt = fired @ machine.weights.T + machine.visible_bias
    sigmoid(dreamt[:, :inputs])
    if machine.labels:
        dreamt[:, inputs:] = softmax(dreamt[:, inputs:], axis=1)
    dreamt_hidden = sigmoid(dreamt @ machine.weights + machine.hidden_bias)
    both = np.vstack([seen.toarray() if isinstance(seen, csr_array) else seen, -dreamt])
    return [
        both.T @ (rate * np.vstack([hidden, dreamt_hidden])),
        rate * both.sum(axis=0),
        rate * (hidden - dreamt_hidden).sum(axis=0),
    ]
