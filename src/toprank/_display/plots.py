"""The reports' plots."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from toprank._display.at_k import label_figures_of, means_of
from toprank._display.page import Picture
from toprank._display.shared import names_of
from toprank._display.text import MAX_NAME_WIDTH, amount
from toprank._inputs.errors import CLASSES, Option, OptionValueError
from toprank._inputs.libraries import Array
from toprank._metrics.outcomes import ratio
from toprank._reports.ranking import RankingReport
from toprank._reports.single_label import Report
from toprank._totals.single_label import CURVE_LENGTH

try:
    from matplotlib.axes import Axes
    from matplotlib.colors import PowerNorm
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("plots need Matplotlib: install toprank's plot extra, or matplotlib itself") from error

SIZE, WIDE_SIZE = (5.6, 4.4), (7.2, 4.4)
MAX_CLASSES_BY_DEFAULT, MAX_NUMBERED_CLASSES, MAX_NAMED_CLASSES, MAX_CLASSES = 20, 20, 50, 2000
AS_TEXT = {"parse_math": False, "usetex": False}


def axes_or_new(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    return ax


def confusion_size(n_classes: int) -> tuple[float, float]:
    side = min(max(4.4, 2.2 + 0.36 * n_classes), 9)
    return side + 0.8, side


def plot_confusion(report: Report, classes: Any, normalize: bool, ax: Axes | None) -> Axes:
    if report.confusion is None:
        raise OptionValueError("there is no confusion matrix to plot; evaluate without ", Option("confusion", False))
    columns = default_columns(report) if classes is None else chosen_columns(report, classes)
    cells = report.confusion[columns][:, columns].toarray()
    if normalize:
        cells = np.nan_to_num(ratio(cells, report.per_class.support[columns, None]))
    ax = axes_or_new(ax, confusion_size(len(columns)))
    darkest = 1 if normalize else cells.max() or 1
    # On a linear scale, a good model's mistakes would all be white.
    image = ax.imshow(cells, cmap="Blues", norm=PowerNorm(0.5, 0, darkest))
    if len(columns) <= MAX_NUMBERED_CLASSES:
        for (row, column), value in np.ndenumerate(cells):
            text = ("<1%" if value < 0.005 else f"{value:.0%}") if normalize else amount(value.item())
            colour = "white" if value > 0.36 * darkest else "black"
            size = min(11, 400 / len(columns) / max(len(text), 4) + 2)
            if value or len(columns) == 2:
                ax.text(column, row, text if value else "0", ha="center", va="center", color=colour, fontsize=size)
    else:
        ax.figure.colorbar(image, ax=ax, shrink=0.7, format=PercentFormatter(1) if normalize else None)
    ticks = np.arange(len(columns))[:: -(-len(columns) // MAX_NAMED_CLASSES)]
    names = [name.shown(MAX_NAME_WIDTH) for name in names_of(report, columns[ticks].tolist()).values()]
    slant: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 3 else {}
    )
    ax.set_xticks(ticks, names, **({"rotation": 90} if len(ticks) > MAX_NUMBERED_CLASSES else slant), **AS_TEXT)
    ax.set_yticks(ticks, names, **AS_TEXT)
    kind = "most confused " if classes is None else ""
    part = f": {len(columns)} {kind}of {report.n_classes:,} classes" if len(columns) < report.n_classes else ""
    ax.set(xlabel="predicted", ylabel="true", title=f"Confusion{part}")
    ax.grid(False)
    return ax


def default_columns(report: Report) -> Array:
    if report.n_classes <= MAX_CLASSES_BY_DEFAULT:
        return np.arange(report.n_classes)
    chosen: dict[int, None] = {}
    for true, predicted, _ in report.most_confused(MAX_CLASSES_BY_DEFAULT**2, as_columns=True):
        if len({*chosen, true, predicted}) <= MAX_CLASSES_BY_DEFAULT:
            chosen |= {true: None, predicted: None}
    return np.array([*chosen] or [one.label for one in report.worst_classes(MAX_CLASSES_BY_DEFAULT, as_columns=True)])


def chosen_columns(report: Report, classes: Any) -> Array:
    columns = report.columns_of(classes)
    if not 0 < len(columns) <= MAX_CLASSES:
        raise OptionValueError(CLASSES, f" must list 1 to {MAX_CLASSES:,} classes to draw, not {len(columns):,}")
    return np.array([*dict.fromkeys(columns.tolist())])


def plot_top_k(report: Report, ax: Axes | None) -> Axes:
    ks, ax = np.arange(1, min(CURVE_LENGTH, report.max_k) + 1), axes_or_new(ax)
    figures = [report.at(k) for k in ks]
    marked: dict[str, Any] = {"marker": "o", "markersize": 4, "clip_on": False} if len(ks) <= 20 else {}
    ax.plot(ks, [at_k.top_k_accuracy for at_k in figures], label="model", linewidth=2, **marked)
    ax.plot(ks, [at_k.majority_baseline for at_k in figures], "--", label="majority baseline", **marked)
    ax.plot(ks, [at_k.random_baseline for at_k in figures], ":", color="grey", label="random baseline", **marked)
    if len(ks) > 20:
        ax.set_xscale("log")
    ticks = [k for k in ks.tolist() if len(ks) <= 12 or k in (1, 2, 5, 10, 20, 50, 100)]
    ax.set_xticks(ticks, [str(k) for k in ticks])
    ax.set_xticks([], minor=True)
    ax.set(xlabel="k", ylabel="top-k accuracy", title="Accuracy against k", ylim=(-0.02, 1.02))
    return finished(ax)


def plot_at_k(report: RankingReport, ax: Axes | None) -> Axes:
    ks, ax = sorted(report.ks), axes_or_new(ax, WIDE_SIZE)
    figures = means_of(report) | label_figures_of(report)
    # Several figures are equal at k = 1, so each has a hollow marker of its own.
    for (name, by_k), marker in zip(figures.items(), "osD^v<>PX", strict=False):
        ax.plot(ks, [by_k[k] for k in ks], label=name, marker=marker, fillstyle="none", clip_on=False)
    if ks and ks[-1] > 20 * ks[0]:
        ax.set_xscale("log")
    if len(ks) <= 12:
        ax.set_xticks(ks, [f"{k:,}" for k in ks])
        ax.set_xticks([], minor=True)
    ax.set(xlabel="k", title="Figures against k", ylim=(0, min(1.02, ax.get_ylim()[1])))
    return finished(ax, loc="center left", bbox_to_anchor=(1.02, 0.5))


def plot_reliability(report: Report, ax: Axes | None) -> Axes:
    if report.calibration is None:
        raise OptionValueError(
            *("there is no calibration to plot; it needs ", Option("score_type"), ", or ", Option("confidence")),
            " with predictions, and no NaN",
        )
    low, high, count, confidence, accuracy = np.array(report.calibration.bins).T
    ax, filled = axes_or_new(ax), count > 0
    ax.bar(
        low, count / count.sum(), high - low, align="edge", color="0.85", edgecolor="white", label="share of samples"
    )
    ax.plot([0, 1], [0, 1], ":", color="grey", label="perfect calibration")
    ax.plot(confidence[filled], accuracy[filled], "o-", markersize=4, linewidth=2, clip_on=False, label="model")
    title = f"Reliability: ECE {report.calibration.ece:.4f}"
    words = ("predicted probability of the positive class", "observed share of the positive class")
    xlabel, ylabel = words if report.calibration.binary else ("confidence", "accuracy")
    ax.set(xlabel=xlabel, ylabel=ylabel, title=title, xlim=(0, 1), ylim=(0, 1))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return finished(ax)


def finished(ax: Axes, **legend_place: Any) -> Axes:
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, **legend_place)
    return ax


def pictures(report: Report) -> list[Picture]:
    """Each plot that the report can supply."""
    plots: list[tuple[tuple[float, float], Callable[[Axes], Axes]]] = []
    if report.max_k > 1 and report.n_classes > 2:
        plots.append((SIZE, lambda ax: plot_top_k(report, ax)))
    if report.calibration is not None:
        plots.append((SIZE, lambda ax: plot_reliability(report, ax)))
    if report.confusion is not None:
        size = confusion_size(len(default_columns(report)))
        plots.append((size, lambda ax: plot_confusion(report, None, False, ax)))
    return [picture(size, plot) for size, plot in plots]


def ranking_pictures(report: RankingReport) -> list[Picture]:
    return [picture(WIDE_SIZE, lambda ax: plot_at_k(report, ax))]


def picture(size: tuple[float, float], plot: Callable[[Axes], Axes]) -> Picture:
    """Drawn without pyplot, so no window opens."""
    figure, file = Figure(size, layout="constrained"), io.BytesIO()
    title = plot(figure.subplots()).get_title()
    figure.savefig(file, format="png", dpi=150, metadata={"Software": None})
    return Picture(title, round(size[0] * 82), file.getvalue())
