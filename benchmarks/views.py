"""Plots, the report and the worked steps, on a small table, a million rows and 20,000 variables."""

import io
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

import prinax
from benchmarks.data import dense
from benchmarks.harness import Row, race

DECATHLON = Path(__file__).parent.parent / "examples" / "decathlon.csv"
SITES = np.array(["north", "south", "east", "west"])
# Half of the report's figures and its interactive view, without any findings.
PEER_SCRIPT = """
import sys
import matplotlib.pyplot as plt, pandas as pd, plotly.express as px
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
table = pd.read_csv(sys.argv[1])
numbers, pca = table.select_dtypes("number"), PCA(0.9)
scores = pca.fit_transform(scale(numbers))
figure, axes = plt.subplots(2, 2, figsize=(14, 10), layout="constrained")
axes[0, 0].bar(range(pca.n_components_), pca.explained_variance_ratio_)
axes[0, 1].scatter(scores[:, 0], scores[:, 1])
axes[1, 0].barh(numbers.columns, pca.components_[0])
figure.colorbar(axes[1, 1].imshow(numbers.corr()))
figure.savefig("figures.svg")
px.scatter(x=scores[:, 0], y=scores[:, 1], color=table.iloc[:, -1]).write_html("view.html")
"""


def labelled(n, d):
    """A table with a name and one of four sites for each row."""
    sites = np.random.default_rng(0).choice(SITES, n)
    table = pl.DataFrame(dense(n, d).round(3))
    return table.select(pl.format("unit {}", pl.int_range(n)).alias("name"), pl.all(), site=sites)


def as_png(draw):
    figure = Figure(layout="constrained")
    draw(ax=figure.add_subplot())
    figure.savefig(io.BytesIO(), dpi=200)


def score_plot():
    table = labelled(1_000_000, 20)
    model = prinax.fit(table, 2)

    def every_row(ax):
        scores, sites = model.transform(table).to_numpy(), table["site"].to_numpy()
        for site in SITES:
            ax.scatter(*scores[sites == site].T, s=3, linewidths=0, label=site)
        ax.legend(loc="upper right")

    ours = partial(prinax.plot.scores, model, table, color="site")
    times, _ = race({"prinax": partial(as_png, ours), "peer": partial(as_png, every_row)})
    job = "score plot to PNG, 1,000,000 rows"
    yield Row(job, times["prinax"], "Matplotlib, every row", times["peer"])


def report_and_steps():
    for n, d in ((1_000_000, 20), (10_000_000, 20), (300, 20_000)):
        data = dense(n, d)
        fit = partial(prinax.fit, data, 5, scale="zscore")
        with tempfile.TemporaryDirectory() as folder:
            report = partial(prinax.report, fit(), data, Path(folder, "report.html"))
            explain = partial(prinax.explain, data, 5, scale="zscore")
            times, results = race({"fit": fit, "report": report, "explain": explain}, rounds=2)
            size = f"{results['report'].stat().st_size / 1e6:.1f} MB"
        yield Row(f"report, {n:,} × {d:,}", times["report"], "the fit", times["fit"], note=size)
        yield Row(f"explain, {n:,} × {d:,}", times["explain"], "the fit", times["fit"])


def command(folder, *arguments):
    return partial(
        subprocess.run, [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
    )


def small_command():
    with tempfile.TemporaryDirectory() as folder:
        ours = command(folder, "-m", "prinax", "fit", DECATHLON, "--report", "report.html")
        peer = command(folder, "-c", PEER_SCRIPT, DECATHLON)
        times, _ = race({"prinax": ours, "peer": peer}, budget=8)
    job, peer_name = "command, --report, decathlon", "pandas, scikit-learn, Matplotlib, Plotly"
    yield Row(job, times["prinax"], peer_name, times["peer"], note="the peer draws half as much")


def command_on_a_csv(n, d):
    with tempfile.TemporaryDirectory() as folder:
        labelled(n, d).write_csv(Path(folder, "table.csv"))
        fit = partial(command, folder, "-m", "prinax", "fit", "table.csv")
        runs = {"fit": fit(), "--report": fit("--report", "r.html"), "--plots": fit("--plots", "p")}
        times, _ = race(runs, rounds=2, budget=8)
        notes = {"--report": f"{Path(folder, 'r.html').stat().st_size / 1e6:.1f} MB"}
    for option in ("--report", "--plots"):
        job, note = f"command, {option}, CSV of {n:,} × {d:,}", notes.get(option, "nine PNG files")
        yield Row(job, times[option], "the command without it", times["fit"], note=note)


def tall_command():
    yield from command_on_a_csv(1_000_000, 20)


def wide_command():
    yield from command_on_a_csv(300, 20_000)


JOBS = [score_plot, report_and_steps, small_command, tall_command, wide_command]
