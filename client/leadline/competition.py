"""One competition, as one team sees it. A call that starts a job waits for its end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, overload

from typing_extensions import Unpack

from leadline import types
from leadline.files import Place, Table
from leadline.hosting import Hosting
from leadline.ledger import Ledger
from leadline.routes import Reading, as_query

ProbeKind = Literal["planned", "feature", "constant", "row_sum"]


class Competition(Ledger, Hosting):
    def overview(self) -> types.Overview:
        return self._call("GET", "overview")

    def jobs(self, *, ended: bool | None = None) -> Iterator[types.JobRead]:
        """The newest first."""
        return self._pages("jobs", ended=ended)

    @overload
    def probes(
        self, kind: Literal["planned"] = ..., **options: object
    ) -> types.PlannedProbesResult: ...
    @overload
    def probes(self, kind: Literal["feature"], **options: object) -> types.FeatureProbesResult: ...
    @overload
    def probes(self, kind: ProbeKind, **options: object) -> types.ProbesResult: ...
    def probes(self, kind: ProbeKind = "planned", **options: object) -> types.ProbesResult:
        """The result's `submissions` are ids, for `save_all` or `files`."""
        return self._run("probes", {"kind": kind, **options})

    def blend(self, method: str = "posterior", **options: object) -> types.BlendRead:
        return self.read_blend(self._run("blends", {"method": method, **options})["blend"])

    def blends(self) -> Iterator[types.BlendSummary]:
        return self._pages("blends")

    def read_blend(self, blend: int) -> types.BlendRead:
        return self._call("GET", f"blends/{blend}")

    def forecast(self, submission: int) -> types.ForecastResult:
        return self._run(f"submissions/{submission}/forecast")

    def recommend_finals(self) -> types.RecommendationResult:
        return self._run("finals/recommendation")

    def priors(self, time_column: str | None = None) -> types.PriorsRead:
        return self._call("GET", "priors", time_column=time_column)

    def class_shares(self, time_column: str | None = None) -> Iterator[types.SharePeriod]:
        return self._pages("class-shares", time_column=time_column)

    def adjust(
        self, submission: int, **options: Unpack[types.Adjustment]
    ) -> types.AdjustmentResult:
        return self._run(f"submissions/{submission}/adjust", options)

    def simulate(self, seed: int = 0) -> types.SimulationResult:
        return self._run("simulations", {"seed": seed})

    def rehearse(self, **options: object) -> types.RehearsalResult:
        return self._run("rehearsals", options)

    def train(self, recipe: str = "auto", **options: object) -> types.ModelRead:
        return self.read_model(self._run("models", {"recipe": recipe, **options})["model"])

    def models(self) -> Iterator[types.ModelSummary]:
        return self._pages("models")

    def read_model(self, model: int) -> types.ModelRead:
        return self._call("GET", f"models/{model}")

    def predict(
        self, model: int, rows: Table, target: Place, **reading: Unpack[Reading]
    ) -> types.PredictionsResult:
        """Writes the predictions to `target`."""
        result = self._run(f"models/{model}/predictions", file=rows, **as_query(reading))
        self._client.save(result["file"], target)
        return result

    def event_features(
        self, target: Place, **events: Unpack[types.Events]
    ) -> types.EventFeaturesResult:
        """Writes the table of features to `target`."""
        result = self._run("event-features", events)
        self._client.save(result["file"], target)
        return result

    def save_folds(self, target: Place, **options: object) -> Path:
        return self._save("folds", target, **options)

    def ensemble(
        self, method: str, submissions: Sequence[int], **options: object
    ) -> types.EnsembleResult:
        return self._run("ensembles", {"method": method, "submissions": submissions, **options})
