"""A model's results in the places where scanpy and xarray look for them."""

from typing import Any

import numpy as np

from prinax.errors import PrinaxError
from prinax.model.model import Model
from prinax.schema.names import distinct, match
from prinax.storage import as_source, made_by
from prinax.storage.reading import read


def annotate(model: Model, adata: Any, layer: str | None) -> None:
    if not made_by("anndata", having="obsm")(adata):
        raise PrinaxError(f"annotate takes an AnnData, not a {type(adata).__name__}.")
    if model.pipeline.history:
        raise PrinaxError("annotate needs scores for every row, which diff and lags do not leave.")
    scores = model.transform(adata if layer is None else read(adata, layer=layer))
    weights, places = model.components.T, model.pipeline.traced(range(model.n_features))
    if model.columns is not None:
        genes = list(map(str, adata.var_names.tolist()))
        genes = genes if len(set(genes)) == len(genes) else distinct(genes, "")[0]
        # The layer "raw" may have genes that the object no longer has.
        found = match(model.feature_names, genes)
        weights = weights[[name in found for name in model.feature_names]]
        places = np.array([found[name] for name in model.feature_names if name in found], int)
    loadings = np.zeros((adata.n_vars, model.n_components))
    loadings[places] = weights
    adata.obsm["X_pca"], adata.varm["PCs"] = scores, loadings
    adata.uns["pca"] = {
        "params": {"zero_center": model.pipeline.scaler.center},
        "variance": model.eigenvalues.copy(),
        "variance_ratio": model.explained_variance_ratio,
    }


def components_like(model: Model, field: Any) -> Any:
    from prinax.storage.containers.fields import Field, is_labelled

    if not is_labelled(field):
        raise PrinaxError(f"components_like takes an xarray field, not a {type(field).__name__}.")
    if model.pipeline.history and model.n_features > model.pipeline.widths()[0]:
        raise PrinaxError("With lags, each cell has several weights. See model.components.")
    names = model.pipeline.column_names()
    table: Any = as_source(field, names)  # A cell that the field lacks is an error.
    own: Field = table.first
    coords = {"component": list(model.component_names)}
    return own.laid_out(model.components.copy(), model.feature_names, "component", coords)
