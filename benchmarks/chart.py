"""The README's chart of private AUC against probes spent."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from app.methods.arrays import Floats


def draw_curves(
    probes: Sequence[int], panels: Mapping[str, tuple[Floats, Floats, float]], path: Path
) -> None:
    figure = Figure(figsize=(2.3 * len(panels), 3), layout="constrained")
    for axes, (name, (planned, single, rival)) in zip(
        figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True
    ):
        axes.plot(probes, planned, color="#0b62a4", linewidth=2, label="Planned probes")
        axes.plot(probes, single, color="#d9822b", label="Single features, best first")
        axes.axhline(
            rival,
            color="#555",
            linestyle="--",
            linewidth=1,
            label="The winner's blends, from 300 probes",
        )
        axes.set(title=name, xlabel="Probes")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Private AUC")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "leadline"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
