"""A deep belief network: Boltzmann machines trained in layers, then unrolled and fine-tuned."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import log_softmax, softmax

from app.methods.arrays import Floats, Progress, Singles
from app.methods.effort import steps
from app.methods.estimators.boltzmann import Machine, sigmoid, train_machine

Inputs = csr_array | Singles
Layer = tuple[Singles, Singles]

# This is the Stack Overflow write-up's schedule.
_EPOCHS, _SOFTMAX_EPOCHS, _WHOLE_EPOCHS = 38, 5, 3
_BATCH, _LINE_SEARCHES = 10_000, 3

_VALIDATE_ONE_IN, _PATIENCE = 10, 4


@dataclass(frozen=True)
class Shape:
    hidden: tuple[int, ...]
    pretraining_epochs: int
    fine_tune: bool = True
    stop_early: bool = False


@dataclass(frozen=True)
class Network:
    """Sigmoid layers under a softmax."""

    layers: list[Layer]

    def activations(self, inputs: Inputs) -> list[Inputs]:
        found = [inputs]
        for weights, bias in self.layers[:-1]:
            found.append(sigmoid(found[-1] @ weights + bias))
        return found

    def predict(self, inputs: csr_array) -> Floats:
        weights, bias = self.layers[-1]
        signals = [self.activations(each)[-1] @ weights + bias for each in _batches(inputs)]
        return softmax(np.vstack(signals).astype(np.float64), axis=1)

    def loss_and_gradient(self, inputs: Inputs, ideal: Singles) -> tuple[float, Floats]:
        """The mean cross-entropy, and its gradient in the order of `flat`."""
        total, gradient, rows = 0.0, np.zeros(self.size), len(ideal)
        for start, some in zip(range(0, rows, _BATCH), _batches(inputs), strict=True):
            activations, wanted = self.activations(some), ideal[start : start + _BATCH]
            logs = log_softmax(activations[-1] @ self.layers[-1][0] + self.layers[-1][1], axis=1)
            total -= float((logs * wanted).sum(dtype=np.float64))
            slopes, parts = np.exp(logs) - wanted, list[Layer]()
            for (weights, _), below in zip(self.layers[::-1], activations[::-1], strict=True):
                parts.insert(0, (below.T @ slopes, slopes.sum(axis=0)))
                if below is not some:
                    slopes = slopes @ weights.T * below * (1 - np.asarray(below))
            gradient += Network(parts).flat()
        return total / rows, gradient / rows

    @property
    def size(self) -> int:
        return sum(weights.size + bias.size for weights, bias in self.layers)

    def flat(self) -> Singles:
        return np.concatenate([part.ravel() for layer in self.layers for part in layer])

    def like(self, flat: Floats) -> Self:
        shapes = [part for layer in self.layers for part in layer]
        cut = np.split(flat.astype(shapes[0].dtype), np.cumsum([part.size for part in shapes])[:-1])
        parts = [each.reshape(part.shape) for each, part in zip(cut, shapes, strict=True)]
        return type(self)(list(zip(parts[::2], parts[1::2], strict=True)))

    def descended(self, inputs: Inputs, ideal: Singles) -> Self:
        """Take a few line searches of Polak and Ribière's conjugate gradients."""
        from scipy.optimize import minimize

        def objective(flat: Floats) -> tuple[float, Floats]:
            return self.like(flat).loss_and_gradient(inputs, ideal)

        found = minimize(
            objective,
            self.flat().astype(np.float64),
            jac=True,
            method="CG",
            options={"maxiter": _LINE_SEARCHES},
        )
        return self.like(found.x)


def _batches(inputs: Inputs) -> list[Inputs]:
    rows = inputs.shape[0]
    return (
        [inputs] if rows <= _BATCH else [inputs[at : at + _BATCH] for at in range(0, rows, _BATCH)]
    )


@dataclass(frozen=True)
class Pretrained:
    """A network that is not fine-tuned predicts through its label units."""

    machine: Machine

    def predict(self, inputs: csr_array) -> Floats:
        return np.vstack([self.machine.classify(csr_array(each)) for each in _batches(inputs)])


def fit_belief_network(
    present: csr_array, targets: Floats, classes: int, shape: Shape, seed: int, progress: Progress
) -> Network | Pretrained:
    random = np.random.default_rng(seed)
    ideal = np.equal.outer(targets, np.arange(classes)).astype(np.float32)
    validation_rows = np.zeros(len(targets), dtype=bool)
    if shape.stop_early:
        validation_rows[random.permutation(len(targets))[::_VALIDATE_ONE_IN]] = True
    validation_set = (
        (csr_array(present[validation_rows]), ideal[validation_rows]) if shape.stop_early else None
    )
    present, ideal = csr_array(present[~validation_rows]), ideal[~validation_rows]

    first, *others, tuning = steps(
        progress, [2] + [1] * (len(shape.hidden) - 1) + [6 * shape.fine_tune]
    )
    labelled = csr_array(hstack([present, csr_array(ideal)], format="csr"))
    machine = train_machine(
        labelled, classes, shape.hidden[0], shape.pretraining_epochs, random, first
    )
    if not shape.fine_tune:
        return Pretrained(machine)
    layers = [machine.unlabelled()]
    top = sigmoid(present @ layers[0][0] + layers[0][1])
    for size, step in zip(shape.hidden[1:], others, strict=True):
        layers.append(
            train_machine(top, 0, size, shape.pretraining_epochs, random, step).unlabelled()
        )
        top = sigmoid(top @ layers[-1][0] + layers[-1][1])

    output = Network(
        [(np.zeros((top.shape[1], classes), np.float32), np.log(ideal.mean(axis=0) + 1e-4))]
    )
    for _ in range(_SOFTMAX_EPOCHS):
        output = _epoch(output, top, ideal, _BATCH, random)
    del top
    return _fine_tuned(
        Network(layers + output.layers), present, ideal, validation_set, random, tuning
    )


def _epoch(
    network: Network, inputs: Inputs, ideal: Singles, size: int, random: np.random.Generator
) -> Network:
    for batch in np.array_split(random.permutation(len(ideal)), -(-len(ideal) // size)):
        network = network.descended(inputs[batch], ideal[batch])
    return network


def _fine_tuned(
    network: Network,
    present: csr_array,
    ideal: Singles,
    validation_set: tuple[csr_array, Singles] | None,
    random: np.random.Generator,
    progress: Progress,
) -> Network:
    best, best_loss, best_epoch = network, np.inf, _SOFTMAX_EPOCHS
    for epoch in range(_SOFTMAX_EPOCHS, _EPOCHS):
        size = len(ideal) if epoch >= _EPOCHS - _WHOLE_EPOCHS else _BATCH
        network = _epoch(network, present, ideal, size, random)
        progress((epoch + 1) / _EPOCHS)
        loss = network.loss_and_gradient(*validation_set)[0] if validation_set else -epoch
        if loss < best_loss:
            best, best_loss, best_epoch = network, loss, epoch
        elif epoch - best_epoch >= _PATIENCE:
            break
    return best
