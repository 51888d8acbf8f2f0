"""The result of a fit."""

import re
from collections.abc import Callable, Sequence
from dataclasses import FrozenInstanceError
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np

from prinax.core import FLOAT64, Array, Block, DType, Needs, Rows, Source
from prinax.errors import PrinaxError, announce, listing
from prinax.kinds.kind import Decomposition, Kind, Scorer
from prinax.options import Path
from prinax.progress import ProgressBar
from prinax.schema.roles import Role
from prinax.solvers import SolverReport
from prinax.steps import Step
from prinax.steps.filling import Filling
from prinax.steps.pipeline import Pipeline
from prinax.steps.prepared import Prepared
from prinax.steps.scaler import Scaler
from prinax.storage import as_source, on_host


def _of(path: str) -> Any:
    return property(attrgetter(path))


class Model:
    """A fitted pipeline and a decomposition. It never changes, and holds no training rows.

    After the steps, a row x becomes z = (x − offset) / scale, and its scores are z · componentsᵀ.
    """

    pipeline: Pipeline
    decomposition: Decomposition
    notices: tuple[str, ...]

    kind: Kind = _of("decomposition.kind")
    components: Array = _of("decomposition.components")
    eigenvalues: Array = _of("decomposition.eigenvalues")
    total_variance: float = _of("decomposition.total_variance")
    solver: SolverReport = _of("decomposition.solver")
    columns: tuple[str, ...] | None = _of("pipeline.columns")
    steps: tuple[Step, ...] = _of("pipeline.steps")
    mean: Array = _of("pipeline.scaler.mean")
    std: Array = _of("pipeline.scaler.std")
    offset: Array = _of("pipeline.scaler.offset")
    scale: Array = _of("pipeline.scaler.scale")
    n_samples: int = _of("pipeline.scaler.n_samples")
    n_set_aside: int = _of("pipeline.outliers")
    effective_samples: float = _of("pipeline.scaler.effective_samples")

    def __init__(
        self, pipeline: Pipeline, decomposition: Decomposition, notices: Sequence[str] | None = None
    ) -> None:
        """Of the `notices`, a model file keeps only the pipeline's, which quote no row."""
        notices = pipeline.notices if notices is None else tuple(notices)
        vars(self).update(pipeline=pipeline, decomposition=decomposition, notices=notices)
        for array in *decomposition[1:4], *pipeline.scaler[:4]:
            array.setflags(write=False)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise FrozenInstanceError(f"A Model never changes, so {name} cannot be set.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.pipeline, self.decomposition, self.notices)

    @property
    def n_components(self) -> int:
        return len(self.components)

    @property
    def n_features(self) -> int:
        return len(self.mean)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """Of the variables that come out of the steps; x1, x2, … where the data had no names."""
        return self.pipeline.variable_names()

    @property
    def component_names(self) -> tuple[str, ...]:
        return tuple(f"{self.kind.prefix}{number + 1}" for number in range(self.n_components))

    @property
    def explained_variance_ratio(self) -> Array:
        return self.eigenvalues / (self.total_variance or 1)

    @property
    def loadings(self) -> Array:
        """d × k: components × √eigenvalue."""
        loadings: Array = self.components.T * np.sqrt(self.eigenvalues)
        return loadings

    def transform(
        self,
        data: Any,
        *,
        to: Path | None = None,
        device: str | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Score the rows of `data`, with `device` and `progress` as for `fit`.

        Returns the same kind of table, with the columns PC1, PC2, … With `to`, the scores stream
        to that file with their labels, and its path is returned.

        >>> model.transform(rows).round(2).tolist()[0]
        [-1.88, -1.57]
        """
        rows = Prepared(self.pipeline, data, None, device)
        if self.pipeline.of_matrix:
            announce("A matrix holds no means, so these rows are taken to be centred already.")
        filling = Filling(self.pipeline.filler)
        source = filling.of(rows.stepped())
        scorer = projection(self, source)
        with ProgressBar("Transforming", progress):
            if to is None:
                scores = rows.like(scorer.over(source), lambda: self.component_names)
            else:
                scores = _written(to, rows, self.component_names, filling.before(scorer.scores))
                filling.count_elsewhere(rows.stepped())
        filling.tell(self.pipeline.variable_names)
        return scores

    def inverse_transform(self, scores: Any, *, to: Path | None = None) -> Any:
        """Return the rows of these `scores` in the original units, or write them `to` a file.

        The way back ends at a step that cannot be undone, such as a row norm or differences.

        >>> model.inverse_transform(model.transform(rows)).round(2).tolist()[1]
        [2.5, 4.0, 1.5]
        """
        source, names = open_scores(self, scores), self.pipeline.restored_names
        if to is None:
            rows = source.like(reconstructed(self, source.direct()), names, slice(None))
            return source.on_grid(rows, self.pipeline.grid)
        if step := self.pipeline.lasting():
            announce(f"The scores hold no original levels, so these are the {step.words()}.")
        # Beside scores, even a column of numbers is a label.
        schema, scored = source.schema, re.compile(r"PC\d+").fullmatch
        numbers = {n for n, role in schema.roles.items() if role is Role.NUMBER and not scored(n)}
        labels = {*numbers, *schema.labels} - {*schema.excluded, *schema.variables}
        source = source.with_labels([name for name in schema.names if name in labels])
        return _written(to, Prepared(None, source), names(), _reconstructor(self, source.dtype))

    def residuals(self, data: Any, *, to: Path | None = None) -> Any:
        """Return `data` less its reconstruction, in the original units, or write that `to` a file.

        A gap has no residual. The units are those that `inverse_transform` gives.

        >>> model.truncate(1).residuals(rows).round(2).tolist()[0]
        [0.28, -1.52, 0.28]
        """
        rows, pipeline = Prepared(self.pipeline, data), self.pipeline
        source, dtype = rows.stepped(), rows.given.dtype
        # A small difference of large values needs them in float64.
        wide = source.then(lambda block: block)
        wide.dtype, wide.narrow = FLOAT64, False
        scores, rebuild = projection(self, wide).scores, _reconstructor(self, FLOAT64)

        def of_block(block: Block) -> Rows:
            block = block.dense().shifted(None)
            rebuilt = rebuild(block.holding(scores(pipeline.settle(block)[0])))
            return block.cast(pipeline.undo(block).values - rebuilt, dtype)

        if step := pipeline.lasting():
            announce(f"These are the residuals of the {step.words()}.")
        if to is not None:
            return _written(to, rows, pipeline.restored_names(), of_block)
        return rows.like(source.map(of_block, Needs(dense=True)), pipeline.restored_names)

    def preprocess(self, data: Any) -> Any:
        """Return `data` as it was decomposed: after the steps, filled, scaled and centred.

        >>> model.preprocess(rows).tolist()[0]
        [-1.0, -2.0, -1.0]
        """
        rows = Prepared(self.pipeline, data)
        scale = partial(self.pipeline.scaler.apply, dtype=rows.given.dtype)
        return rows.like(rows.filled().map(scale, Needs(dense=True)), lambda: self.feature_names)

    def annotate(self, adata: Any, *, layer: str | None = None) -> None:
        """Put the scores and the components into `adata`, where scanpy does. Returns nothing.

        They are obsm["X_pca"], varm["PCs"] and uns["pca"]. The `layer` is by default the fit's.

        >>> import anndata
        >>> model.annotate(adata := anndata.AnnData(rows))
        >>> adata.obsm["X_pca"].shape
        (4, 2)
        """
        from prinax.model.fields import annotate

        annotate(self, adata, layer)

    def components_like(self, field: Any) -> Any:
        """Return the components on the grid of an xarray `field`, with NaN where it was masked.

        >>> import xarray
        >>> field = xarray.DataArray(np.arange(24.0).reshape(4, 2, 3), dims=("time", "y", "x"))
        >>> prinax.fit(field, 1).components_like(field).dims
        ('component', 'y', 'x')
        """
        from prinax.model.fields import components_like

        return components_like(self, field)

    def truncate(self, n_components: int) -> "Model":
        """Return the model with only its first `n_components` components.

        >>> model.truncate(1).component_names
        ('PC1',)
        """
        if not hasattr(n_components, "__index__") or not 0 <= n_components <= self.n_components:
            raise PrinaxError(f"Cannot keep {n_components!r} of {self.n_components} components.")
        return Model(self.pipeline, self.decomposition.truncated(n_components), self.notices)

    def flip(self, *indices: int) -> "Model":
        """Return the model with the components at these `indices` reversed. They count from 0.

        >>> model.flip(1).components[:, 0].round(2).tolist()
        [0.68, 0.18]
        """
        signs = np.ones(self.n_components)
        for index in indices:
            if not isinstance(index, int | np.integer) or not -len(signs) <= index < len(signs):
                last = len(signs) - 1
                raise PrinaxError(f"There is no component {index!r}: they count from 0 to {last}.")
            signs[index] = -1
        flipped = self.decomposition.picked(np.arange(len(signs)), signs)
        return Model(self.pipeline, flipped, self.notices)

    def align(self, reference: Any) -> "Model":
        """Return the model with the signs of `reference`: another model, or a k × d array.

        >>> model.align(-model.components).components[:, 0].round(2).tolist()
        [-0.68, 0.18]
        """
        cosines = agreement(self, getattr(reference, "model_", reference))
        if unlike := [self.component_names[i] for i in np.flatnonzero(np.abs(cosines) < 0.5)]:
            announce(
                f"{listing(unlike)} of the reference point elsewhere (over 60° away), "
                "so matching their signs does not make them comparable."
            )
        return self.flip(*np.flatnonzero(cosines < 0))

    def save(self, path: Path) -> None:
        """Write the model to `path`, whole or not at all, for `prinax.load`. Returns nothing.

        >>> model.save("small.prinax")
        """
        from prinax.model.file import save

        save(self, path)

    def to_onnx(self, path: Path, *, dtype: str = "float32") -> None:
        """Write the model to `path` as ONNX, for rows and scores of this `dtype`. Returns nothing.

        The input "rows" has the columns of the fit in their order, and the output is "scores".

        >>> model.to_onnx("small.onnx")
        """
        from prinax.model.export import to_onnx

        to_onnx(self, path, dtype)

    def __repr__(self) -> str:
        from prinax.model.summary import Summary

        return repr(Summary(self, self.notices))

    def _repr_html_(self) -> str | None:
        from prinax.model.summary import Summary

        return Summary(self, self.notices)._repr_html_()


def fitted(model: Any, function: str) -> Model:
    """A Model, or the one inside a fitted estimator, unless its kind or a step refuses."""
    model = getattr(model, "model_", model)
    if not isinstance(model, Model):
        raise PrinaxError(f"{function} takes a fitted model first, not a {type(model).__name__}.")
    for part in model.kind, *model.steps:
        part.check(function)
    return model


def altered(model: Model, **fields: Any) -> Model:
    """The model with some fields of its scaler or its decomposition changed."""
    scaling = {name: fields.pop(name) for name in Scaler._fields if name in fields}
    pipeline = model.pipeline._replace(scaler=model.pipeline.scaler._replace(**scaling))
    return Model(pipeline, model.decomposition._replace(**fields), model.notices)


def projection(model: Model, source: Source) -> Scorer:
    """What scores the blocks of a prepared source. It holds only small arrays, for a cluster."""
    key, known = (source.dtype, source.narrow), vars(model).setdefault("_projections", {})
    if key not in known:
        known[key] = model.kind.projection(model.decomposition, model.pipeline.scaler, source)
    found: Scorer = known[key]
    return found


def _written(path: Path, rows: Prepared, names: Sequence[str], fn: Callable[[Block], Rows]) -> Any:
    from prinax.steps.streaming import pieces, write_rows

    with ProgressBar("Writing"):
        return write_rows(path, rows, names, pieces(rows, fn, len(names)))


def open_scores(model: Model, scores: Any) -> Source:
    titles = list(getattr(scores, "column_names", getattr(scores, "columns", ())))
    source = as_source(scores, model.component_names if "PC1" in titles else None)
    if source.names and "PC1" in source.names:
        source = as_source(source, model.component_names)
    if source.width != model.n_components:
        raise PrinaxError(
            f"The scores have {source.width} columns, but the model has {model.n_components} "
            "components. Use truncate for fewer."
        )
    return source


def reconstructed(model: Model, scores: Source) -> Rows:
    needs = Needs(dense=True, growth=-(-model.n_features // max(model.n_components, 1)))
    return scores.map(_reconstructor(model, scores.dtype), needs)


def _reconstructor(model: Model, dtype: DType) -> Callable[[Block], Rows]:
    matrix = (
        fitted(model, "inverse_transform").kind.reconstruction(model.decomposition) * model.scale
    )
    pipeline = model.pipeline

    def of_block(block: Block) -> Rows:
        xp, block = block.xp, block.dense().shifted(None, FLOAT64 if pipeline.steps else dtype)
        if not block.all_finite(block.values):  # A row without any score stays without values.
            empty = xp.all(xp.isnan(block.values), axis=1, keepdims=True)
            block.holding(xp.where(empty, 0.0, block.values)).require_finite()
        rows = block.holding(block.scores(matrix, -pipeline.scaler.offset))
        return block.cast(pipeline.undo(rows).values, dtype)

    return of_block


def agreement(model: Model, reference: Any) -> Array:
    """The cosine between each component and its counterpart."""
    own = model.components
    if not model.kind.linear:
        model.kind.check("Comparing components")
    if isinstance(reference, Model):
        others = reference.components
        if model.columns and reference.columns:
            places = {name: place for place, name in enumerate(reference.feature_names)}
            shared = [name in places for name in model.feature_names]
            if not any(shared):
                raise PrinaxError("The two models have no variable in common to align by.")
            own = own[:, shared]
            others = others[:, [places[name] for name in model.feature_names if name in places]]
    else:
        others = np.atleast_2d(np.asarray(on_host(reference), FLOAT64))
    if others.ndim != 2 or others.shape[1] != own.shape[1] or not np.isfinite(others).all():
        raise PrinaxError(
            f"The reference must have a row of {own.shape[1]} finite weights for each "
            f"component, but its shape is {others.shape}."
        )
    own, others = own[: len(others)], others[: len(own)]
    lengths = np.linalg.norm(own, axis=1) * np.linalg.norm(others, axis=1)
    cosines: Array = (own * others).sum(axis=1) / np.where(lengths > 0, lengths, 1)
    return cosines
