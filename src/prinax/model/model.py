"""The result of a fit."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from prinax.core import Block, Needs, Source
from prinax.core.arrays import FLOAT64, Array, Rows
from prinax.errors import Notice, PrinaxError, listing
from prinax.kinds.projection import Projection
from prinax.progress import ProgressBar
from prinax.solvers.goal import SolverReport
from prinax.steps.gaps import Filler
from prinax.steps.recipe import Recipe
from prinax.steps.scaler import reconstruct, standardize
from prinax.storage.opening import as_source, on_device

EVERY_ROW = slice(None)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """Principal components, and all that is needed to apply them. It holds no training rows.

    After `recipe`, a row x becomes z = (x − offset) / scale, and its scores are z · componentsᵀ.
    """

    components: Array
    eigenvalues: Array
    total_variance: float
    mean: Array
    std: Array
    offset: Array  # the mean, unless the fit did not centre
    scale: Array
    n_samples: int
    effective_samples: float  # n_samples, or as many rows as their weights are worth
    null: Array  # for each component, whether its variance is only rounding
    next_eigenvalue: float
    discarded: Array | None  # the other eigenvalues, where the solver computed them
    tie: float  # eigenvalues closer than this, relatively, are tied
    solver: SolverReport
    columns: tuple[str, ...] | None = None  # the input's column names, where it had any
    recipe: Recipe = field(default_factory=Recipe)
    scaling: str | None = None
    feature_range: tuple[float, float] = (0.0, 1.0)
    weights: str | bool = False  # the column that weighed the rows, or True for a vector
    center: bool = True
    whiten: bool = False
    missing: str = "error"
    filler: Filler | None = None
    gaps: Array | None = None  # for each variable, how many values were missing
    notices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        results = self.components, self.eigenvalues, self.null, self.discarded, self.gaps
        for array in *results, self.mean, self.std, self.offset, self.scale, *(self.filler or ()):
            if array is not None:
                array.setflags(write=False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def n_components(self) -> int:
        return len(self.components)

    @property
    def n_features(self) -> int:
        return len(self.mean)

    @property
    def n_columns(self) -> int:
        """The width of the input. With lags, there are more variables than that."""
        return len(self.mean) // (self.recipe.lags + 1)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """The variables' names; x1, x2, … where the data had none."""
        columns = self.columns or [f"x{number}" for number in range(1, self.n_columns + 1)]
        return self.recipe.name_variables(columns)

    @property
    def component_names(self) -> tuple[str, ...]:
        return tuple(f"PC{number}" for number in range(1, self.n_components + 1))

    @property
    def explained_variance_ratio(self) -> Array:
        return self.eigenvalues / (self.total_variance or 1)

    @property
    def loadings(self) -> Array:
        """d × k: components × √eigenvalue."""
        loadings: Array = self.components.T * np.sqrt(self.eigenvalues)
        return loadings

    @property
    def residual_variance(self) -> float:
        """The sum of the discarded eigenvalues."""
        if self.discarded is not None:
            return float(self.discarded.sum())
        return max(self.total_variance - float(self.eigenvalues.sum()), 0.0)

    @property
    def inverse_deviations(self) -> Array:
        """1 / √eigenvalue, or 0 for a null component: what whitening multiplies the scores by."""
        inverse: Array = ~self.null / np.sqrt(np.where(self.null, 1, self.eigenvalues))
        return inverse

    def transform(
        self, data: Any, *, device: str | None = None, progress: bool | None = None
    ) -> Any:
        """The scores. A table in gives the same kind of table out, with columns PC1, PC2, …"""
        source = self.open(data, device)
        with ProgressBar("Transforming", progress):
            scores = self.score(source)
        return source.like(scores, lambda: self.component_names, EVERY_ROW)

    def inverse_transform(self, scores: Any) -> Any:
        """Rows in the original units from their scores.

        Row norms and levels are not in the scores, so after `normalize` or `diff` the result is
        the normalised rows or the changes.
        """
        source = self.open_scores(scores)
        rows = source.map(self.reconstructor(source), self.reconstruction_needs)
        return source.like(rows, lambda: self.feature_names, EVERY_ROW)

    def preprocess(self, data: Any) -> Any:
        """The table that was decomposed: logs taken, gaps filled, columns scaled and centred."""
        source = self.open(data)
        scaled = source.map(partial(self.standardizer(), dtype=source.dtype), Needs(dense=True))
        return source.like(scaled, lambda: self.feature_names, EVERY_ROW)

    def truncate(self, n_components: int) -> Self:
        """The same model with its first `n_components` components."""
        if (
            not isinstance(n_components, int | np.integer)
            or not 0 <= n_components <= self.n_components
        ):
            raise PrinaxError(f"Cannot keep {n_components!r} of {self.n_components} components.")
        dropped = self.eigenvalues[n_components:]
        return replace(
            self,
            components=self.components[:n_components].copy(),
            eigenvalues=self.eigenvalues[:n_components],
            null=self.null[:n_components],
            next_eigenvalue=float(dropped[0]) if len(dropped) else self.next_eigenvalue,
            discarded=None if self.discarded is None else np.concat([dropped, self.discarded]),
        )

    def flip(self, *indices: int) -> Self:
        """A model with these components reversed. They count from 0."""
        signs = np.ones(self.n_components)
        for index in indices:
            if not isinstance(index, int | np.integer) or not -len(signs) <= index < len(signs):
                raise PrinaxError(
                    f"There is no component {index!r}: they count from 0 to {len(signs) - 1}."
                )
            signs[index] = -1
        return replace(self, components=self.components * signs[:, None])

    def align(self, reference: Any) -> Self:
        """A model whose components point the way of another model's, or of a k × d array's."""
        agreement = self._agreement(getattr(reference, "model_", reference))
        if unlike := [self.component_names[i] for i in np.flatnonzero(np.abs(agreement) < 0.5)]:
            warnings.warn(
                f"{listing(unlike)} of the reference point elsewhere (over 60° away), "
                "so matching their signs does not make them comparable.",
                Notice,
                stacklevel=2,
            )
        return self.flip(*np.flatnonzero(agreement < 0))

    def _agreement(self, reference: Any) -> Array:
        """The cosine between each component and its counterpart."""
        own = self.components
        if isinstance(reference, Model):
            others = reference.components
            if self.columns and reference.columns:
                places = {name: place for place, name in enumerate(reference.feature_names)}
                shared = [name in places for name in self.feature_names]
                if not any(shared):
                    raise PrinaxError("The two models have no variable in common to align by.")
                own = own[:, shared]
                others = others[:, [places[name] for name in self.feature_names if name in places]]
        else:
            others = np.atleast_2d(np.asarray(reference, FLOAT64))
        if others.ndim != 2 or others.shape[1] != own.shape[1] or not np.isfinite(others).all():
            raise PrinaxError(
                f"The reference must have a row of {own.shape[1]} finite weights for each "
                f"component, but its shape is {others.shape}."
            )
        own, others = own[: len(others)], others[: len(own)]
        lengths = np.linalg.norm(own, axis=1) * np.linalg.norm(others, axis=1)
        cosines: Array = (own * others).sum(axis=1) / np.where(lengths > 0, lengths, 1)
        return cosines

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, whole or not at all, for `prinax.load`."""
        from prinax.model.file import save

        save(self, path)

    def __repr__(self) -> str:
        from prinax.model.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from prinax.model.summary import as_html

        return as_html(self)

    # The pieces of the methods above, for code that streams or computes more from each block.
    # The functions hold only the arrays that they need, as they may be sent to a cluster.

    def open(self, data: Any, device: str | None = None) -> Source:
        """The model's columns of this data, after the recipe and with gaps filled."""
        source = as_source(data, self.columns)
        if source.width != self.n_columns:
            raise PrinaxError(
                f"The data has {source.width} columns, but the model takes {self.n_columns}."
            )
        source = self.recipe.apply(on_device(source, device), self.filler is not None)
        return source if self.filler is None else self.filler.apply(source)

    def open_scores(self, scores: Any) -> Source:
        source = as_source(scores)
        if source.names and "PC1" in source.names:
            source = as_source(source, self.component_names)
        if source.width != self.n_components:
            raise PrinaxError(
                f"The scores have {source.width} columns, but the model has {self.n_components} "
                "components. Use truncate for fewer."
            )
        return source

    def score(self, source: Source) -> Rows:
        """The scores of `open`'s source."""
        return self._projection(source).over(source)

    def scorer(self, source: Source) -> Callable[[Block], Rows]:
        """From a block of `open`'s source to its scores."""
        return self._projection(source).scores

    def _projection(self, source: Source) -> Projection:
        key, known = (source.dtype, source.narrow), self.__dict__.setdefault("_projections", {})
        if key not in known:
            factors = self.inverse_deviations if self.whiten else None
            matrix = self.components.T / self.scale[:, None] * (1 if factors is None else factors)
            known[key] = Projection.of(
                matrix, self.eigenvalues[~self.null], self.offset, self.std, source
            )
        projection: Projection = known[key]
        return projection

    def standardizer(self) -> Callable[..., Rows]:
        """From a block of `open`'s source to its dense z, in float64 or in `dtype=`."""
        return partial(standardize, offset=self.offset, scale=self.scale)

    def reconstructor(self, source: Source) -> Callable[[Block], Rows]:
        """From a block of `open_scores`'s source to its rows."""
        matrix = (self.loadings.T if self.whiten else self.components) * self.scale
        return partial(
            reconstruct, matrix=matrix, offset=self.offset, recipe=self.recipe, dtype=source.dtype
        )

    @property
    def reconstruction_needs(self) -> Needs:
        return Needs(dense=True, growth=-(-self.n_features // max(self.n_components, 1)))
