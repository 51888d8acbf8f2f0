"""The loadings as papers print them."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from prinax import options
from prinax.analysis.describe.placing import share
from prinax.analysis.rotate import Rotation
from prinax.atomic import atomic_path
from prinax.core import Array
from prinax.errors import PrinaxError
from prinax.model import Model
from prinax.model.summary import preparation
from prinax.results.labelled import Labelled, Result, Table, labelled
from prinax.results.paper import PAPER_FORMATS, TEXT_FORMATS, Paper, PaperRow, write_workbook
from prinax.views.rotated import as_shown, is_oblique, unrotated

SHEET_ROWS, SHEET_COLUMNS = 1_040_000, 16_382


@dataclass(frozen=True, eq=False, repr=False)
class LoadingsTable(Result):
    paper: Paper
    loadings: Labelled  # unsorted, and with every digit

    def table(self) -> Table:
        """The rounded numbers, with NaN for a blank."""
        rows = [row for group in self.paper.groups for row in group]
        cells = np.array([[float(text or "nan") for text in row.texts()] for row in rows])
        return self._of(rows, cells.T)

    def parts(self) -> Sequence[str | Table]:
        rows = [row for group in self.paper.groups for row in group]
        cells = zip(*(row.texts() for row in rows), strict=True)
        return [self.paper.caption, self._of(rows, list(cells)), self.paper.note]

    def _of(self, rows: list[PaperRow], columns: Any) -> Table:
        corner, *titles = self.paper.header
        cells = dict(zip(titles, columns, strict=True))
        return Table([row.name for row in rows], cells, corner, most=100)

    def save(self, path: options.Path) -> None:
        """Write it to `path` as .tex, .md, .html or .xlsx, whole or not at all. Returns nothing."""
        if (extension := Path(path).suffix.lower()) not in PAPER_FORMATS:
            raise PrinaxError(
                f"Cannot tell the format of {path}. End it in {', '.join(PAPER_FORMATS)}."
            )
        rows, columns = self.loadings.shape
        if extension == ".xlsx" and (rows + columns > SHEET_ROWS or columns > SHEET_COLUMNS):
            raise PrinaxError(f"A sheet cannot hold {rows:,} × {columns:,} loadings.")
        with atomic_path(path) as scratch:
            if extension == ".xlsx":
                write_workbook(scratch, self.paper, self.loadings.table())
            else:
                scratch.write_text(TEXT_FORMATS[extension](self.paper), "utf-8")


def loadings_table(
    model: Any, *, cutoff: float = 0.3, decimals: int = 2, sort: bool = True
) -> LoadingsTable:
    """The loadings as papers print them, with communalities and rows for the variance.

    Args:
        model: A fitted model, or a rotation of one.
        cutoff: A loading under so many of its variable's standard deviations is left blank.
        decimals: Of the loadings. A variable in small units gets more.
        sort: Whether to group the variables by their largest loading, the largest first.

    Returns:
        A table that prints, and that `save` writes as LaTeX, Markdown, HTML or a workbook.

    >>> prinax.loadings_table(model).table().rows[:3]
    ['x1', 'x3', 'x2']
    """
    check_layout(cutoff, decimals)
    shown, plain = as_shown(model), unrotated(model)
    if not (count := shown.n_components):
        raise PrinaxError("The model keeps no component, so it has no loadings. Keep some.")
    spreads, loadings = np.sqrt(plain.pipeline.scaler.variances), shown.loadings
    sizes = np.abs(share(loadings, spreads[:, None])).round(9)
    order = np.lexsort([-sizes.max(axis=1), sizes.argmax(axis=1)]) if sort else range(len(sizes))
    cells = np.column_stack([np.where(sizes < cutoff, np.nan, loadings), communalities(plain)])
    names = shown.feature_names

    def row(name: str, values: Array, places: int) -> PaperRow:
        return PaperRow(name, [*values, np.nan][: count + 1], [places] * count + [decimals])

    shares = 100 * shown.explained_variance_ratio
    title = "Eigenvalue" if shown.kind.eigen else "Variance"
    groups = [
        [row(names[at], cells[at], decimals + _zeros(spreads[at])) for at in order],
        [
            row(title, shown.eigenvalues, decimals + _zeros(shown.eigenvalues.max())),
            row("% of variance", shares, 1),
            row("Cumulative %", shares.cumsum(), 1),
        ],
    ]
    rotation = model if isinstance(model, Rotation) else None
    if oblique := is_oblique(shown):
        pairs = zip(shown.component_names, np.asarray(model.correlations), strict=True)
        groups.append([row(f"Correlation with {name}", values, decimals) for name, values in pairs])
    caption = "Pattern loadings" if oblique else "Loadings"
    caption += f" after {rotation.method} rotation" if rotation else " of the principal components"
    header = "Variable", *shown.component_names, "Communality"
    whole = labelled(loadings, names, shown.component_names, corner="variable")
    return LoadingsTable(Paper(caption, header, groups, _note(plain, rotation, cutoff)), whole)


def check_layout(cutoff: float, decimals: int) -> None:
    if not (isinstance(cutoff, Real) and 0 <= cutoff <= 1):
        raise options.refusal("cutoff", cutoff, "must be from 0 to 1")
    if not (isinstance(decimals, Integral) and 0 < decimals <= 15):
        raise options.refusal("decimals", decimals, "must be a whole number from 1 to 15")


def communalities(model: Model) -> Array:
    """The share of each variable's variance that the scores give back, for any kind of PCA."""
    found = model.decomposition._replace(whiten=False)
    held = (model.kind.reconstruction(found) * model.kind.covariances(found)).sum(axis=0)
    return share(held, model.pipeline.scaler.variances).clip(0, 1)


def _zeros(size: float) -> int:
    """After the point, before the first digit."""
    return max(0, -int(np.floor(np.log10(size * (1 + 1e-9) or 1))) - 1)


def _note(model: Model, rotation: Rotation | None, cutoff: float) -> str:
    rows = "a matrix" if model.pipeline.of_matrix else f"{model.n_samples:,} rows"
    said = [f"{model.kind.words()} of {rows} ({preparation(model)})."]
    if rotation:
        said.append(f"Rotated with{'out' * (not rotation.normalized)} Kaiser normalisation.")
    if cutoff:
        unit = " of their variable's standard deviation" * (not model.pipeline.scaler.zscored)
        said.append(f"Loadings under {cutoff:g}{unit} in size are blank.")
    said.append("The communality is the share of a variable's variance that the components hold.")
    return " ".join(said)
