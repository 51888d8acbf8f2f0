"""The two methods that skl2onnx looks for on a transformer that it does not know."""

from collections.abc import Callable
from typing import Any

import numpy as np

from prinax.errors import PrinaxError

OLDEST_OPSET = 13


class Exportable:
    def onnx_shape_calculator(self) -> Callable[[Any], None]:
        """For skl2onnx."""
        return _declare_scores

    def onnx_converter(self) -> Callable[[Any, Any, Any], None]:
        """For skl2onnx."""
        return _convert


def _declare_scores(operator: Any) -> None:
    from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType

    given = operator.inputs[0]
    kind = DoubleTensorType if isinstance(given.type, DoubleTensorType) else FloatTensorType
    count = len(operator.raw_operator.components_)
    operator.outputs[0].type = kind([given.get_first_dimension(), count])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    from onnx import helper
    from skl2onnx.common.data_types import guess_numpy_type

    from prinax.model.export import Nodes, write_scores

    if container.target_opset < OLDEST_OPSET:
        raise PrinaxError(f"prinax needs a target_opset of {OLDEST_OPSET} or more.")
    scores = operator.outputs[0]
    graph = Nodes(
        np.dtype(guess_numpy_type(scores.type)), scope.get_unique_variable_name("pca") + "_"
    )
    kind = helper.np_dtype_to_tensor_dtype(graph.dtype)
    columns = [graph.op("Cast", given.full_name, to=kind) for given in operator.inputs]
    rows = graph.op("Concat", *columns, axis=1) if len(columns) > 1 else columns[0]
    write_scores(operator.raw_operator._edited_model(), graph, rows, scores.full_name)
    for name, constant in graph.constants.items():
        kind = helper.np_dtype_to_tensor_dtype(constant.dtype)
        container.add_initializer(name, kind, list(constant.shape), constant.ravel())
    for kind, inputs, outputs, attributes in graph.nodes:
        container.add_node(kind, inputs, outputs, name=f"node_{outputs[0]}", **attributes)
