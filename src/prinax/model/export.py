"""A model as an ONNX graph, with one input of rows and one output of scores."""

import json
from typing import Any

import numpy as np

import prinax
from prinax.atomic import atomic_path
from prinax.core import Array, ArraySource, DType
from prinax.errors import PrinaxError, announce, option
from prinax.kinds.projection import Projection
from prinax.model.model import Model, projection
from prinax.options import Path, require_choice
from prinax.steps.graph import OPSET, Graph
from prinax.storage.extras import library

MOST_BYTES = 2**31 - 2**20  # of a Protocol Buffers message


class Nodes(Graph):
    """Operators and their constants, in the order in which they were written."""

    def __init__(self, dtype: DType, prefix: str = "") -> None:
        self.dtype, self.prefix = dtype, prefix
        self.nodes: list[tuple[str, list[str], list[str], dict[str, Any]]] = []
        self.constants: dict[str, Array] = {}

    def op(self, operator: str, *inputs: str | float | Array, **attributes: Any) -> str:
        name = f"{self.prefix}{operator.lower()}_{len(self.nodes)}"
        outputs = [name, f"{name}_places"] if operator == "TopK" else [name]
        self.nodes.append((operator, list(map(self._named, inputs)), outputs, attributes))
        return name

    def _named(self, value: str | float | Array) -> str:
        if isinstance(value, str):
            return value
        places = isinstance(value, np.ndarray) and value.dtype.kind == "i"
        with np.errstate(over="ignore"):
            constant = np.asarray(value, np.int64 if places else self.dtype)
        if not np.isfinite(constant).all():
            raise PrinaxError(
                f"This model's numbers exceed float32. Pass {option('dtype', 'float64')}."
            )
        self.constants[name := f"{self.prefix}constant_{len(self.constants)}"] = constant
        return name


def write_scores(model: Model, graph: Nodes, rows: str, output: str) -> None:
    """Add what takes the input's columns, in the order of the fit, to their scores."""
    pipeline, scaler = model.pipeline, model.pipeline.scaler
    if pipeline.aside:
        rows = graph.columns(rows, pipeline.used)
    for step, width in zip(model.steps, pipeline.widths(), strict=False):
        if (result := step.export(graph, rows, width)) is None:
            needs = "earlier rows" if step.history() else "more than the row's numbers"
            raise PrinaxError(f"ONNX cannot express the step {step.name()}, which needs {needs}.")
        rows = result
    if (filler := pipeline.filler) is not None and not len(filler.factors):
        rows = graph.op("Where", graph.op("IsNaN", rows), filler.offset, rows)
    elif filler is not None:
        instead = f"A fit with {option('missing', 'mean')} fills gaps in ONNX too."
        if pipeline.filled_cells:
            raise PrinaxError(f"ONNX cannot express the imputation of gaps. {instead}")
        announce(f"In ONNX, a row with a gap gets NaN for its scores. {instead}")
    scorer = projection(model, ArraySource(np.empty((0, model.n_features))))
    if type(scorer) is not Projection:
        raise PrinaxError(f"The kind {model.kind.name()} cannot be exported to ONNX.")
    offset = scorer.offset
    if scorer.shift is not None:  # What the dtype rounds off the centre comes off the scores.
        centre = scaler.offset.astype(graph.dtype)
        rows, offset = (
            graph.op("Sub", rows, centre),
            offset + (scorer.shift - centre) @ scorer.matrix,
        )
    graph.op("Sub", graph.op("MatMul", rows, scorer.matrix), offset)
    graph.nodes[-1][2][0] = output


def to_onnx(model: Model, path: Path, dtype: str) -> None:
    require_choice("dtype", dtype, ("float32", "float64"))
    onnx, graph = library("onnx", "onnx", "Exporting"), Nodes(np.dtype(dtype))
    write_scores(model, graph, "rows", "scores")
    if (size := sum(constant.nbytes for constant in graph.constants.values())) > MOST_BYTES:
        raise PrinaxError(f"An ONNX file holds 2 GB, and this model has {size / 1e9:.1f} GB.")
    make, widths = onnx.helper, {"rows": model.pipeline.n_columns, "scores": model.n_components}
    kind = make.np_dtype_to_tensor_dtype(graph.dtype)
    rows, scores = (make.make_tensor_value_info(x, kind, ["n", widths[x]]) for x in widths)
    nodes = [make.make_node(*node[:3], **node[3]) for node in graph.nodes]
    constants = [onnx.numpy_helper.from_array(x, name) for name, x in graph.constants.items()]
    # The oldest file version that has these operators lets older runtimes open it.
    exported = make.make_model_gen_version(
        make.make_graph(nodes, "pca", [rows], [scores], constants),
        opset_imports=[make.make_opsetid("", OPSET)],
        producer_name="prinax",
        producer_version=prinax.__version__,
    )
    names = {"columns": model.columns, "components": model.component_names}
    make.set_model_props(exported, {key: json.dumps(value) for key, value in names.items()})
    with atomic_path(path) as scratch:
        scratch.write_bytes(exported.SerializeToString())
