"""What the fit, the planner and the forecasts ask of a model of the targets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from app.methods.arrays import Floats, Integers, Singles
from app.methods.inference.beliefs import Belief
from app.methods.inference.board import Board, Pool
from app.methods.inference.data import Files
from app.methods.inference.gaussian import Gaussian, Observations
from app.methods.inference.readings import Expansion
from app.methods.inference.targets import Targets

if TYPE_CHECKING:
    from app.methods.inference.measurements import Measurements
    from app.methods.inference.posterior import Posterior


@dataclass(frozen=True)
class Linearised:
    """Some files' scores as functions of the coefficients."""

    expected: Floats
    slopes: Floats
    drift: Floats
    """Loadings on errors that no coefficient stands for, and that all rows share."""
    hidden: Singles
    """Loadings on structure that the model lacks, row by row. It may have no columns."""


class Model(ABC):
    """Each test row's signal is a start plus a sum of columns, whose coefficients have a prior.

    An instance holds the posterior so far. `update` changes it, and nothing else does.
    """

    is_sparse: ClassVar[bool]
    """Whether a few coefficients are expected to be far larger than the rest."""

    targets: Targets
    board: Board
    everything: Pool
    """All the test rows."""
    is_validated: bool
    """Whether it has been tried on rows like the test rows, beside models of other kinds."""

    @property
    @abstractmethod
    def gaussian(self) -> Gaussian: ...

    @abstractmethod
    def fresh(self) -> Self:
        """Make a copy that has seen the training rows and no score."""

    @abstractmethod
    def update(self, posterior: Posterior) -> None:
        """Learn from the trusted scores, in place of those seen before, and adapt the prior."""

    @abstractmethod
    def given(self, observations: Observations) -> Gaussian:
        """What the prior, as it is now, makes of these scores."""

    @abstractmethod
    def lenient(self, observations: Observations) -> Gaussian:
        """The same under a prior that allows for any honest surprise."""

    @abstractmethod
    def beliefs(self, pool: Pool) -> list[Belief]:
        """One for each target."""

    @abstractmethod
    def linearise(self, expansion: Expansion, pool: Pool, strangeness: Floats) -> Linearised: ...

    @abstractmethod
    def changes(self, coefficients: Floats, pool: Pool) -> Singles:
        """What each column of coefficients adds to the signal: outputs by rows by columns."""

    @abstractmethod
    def columns(self, chosen: Integers, pool: Pool) -> Singles:
        """The same for a unit of each chosen coefficient."""

    @abstractmethod
    def least_known(self, gaussian: Gaussian) -> Integers:
        """Choose the coefficients among which probes are planned."""

    @abstractmethod
    def private_error(self, posterior: Posterior, private: Measurements) -> tuple[Floats, Floats]:
        """Give what the fit leaves out of private scores: a bias, and loadings of its error."""

    def prior_error(self) -> Floats:
        """Loadings of the coefficients' error from a prior that `gaussian` takes as known."""
        return np.zeros((len(self.gaussian.mean), 0))

    def strangeness(self, files: Files) -> Floats:
        """The share of each file that the model's columns cannot express."""
        return np.zeros(len(files))
