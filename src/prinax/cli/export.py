"""`prinax export`."""

from typing import Annotated, Literal

from prinax.cli.options import option
from prinax.cli.outputs import output, staged
from prinax.cli.printing import show
from prinax.cli.transform import First, ModelFile
from prinax.errors import counted, listing


def export(
    model_file: ModelFile,
    to: Annotated[str, output("The .onnx file to write.", "-o", "--output")],
    first: First = None,
    dtype: Annotated[Literal["float32", "float64"], option("Of rows and scores.")] = "float32",
) -> None:
    """Write a saved model as ONNX, to score rows without Python."""
    from prinax.model.export import to_onnx
    from prinax.model.file import read

    with staged([model_file], others=[to]) as paths:
        model, _ = read(model_file)
        model = model if first is None else model.truncate(first)
        to_onnx(model, paths[to], dtype)
    names = f": {listing(model.columns)}" if model.columns else ""
    show(f"The input 'rows' is {dtype}, with {counted(model.pipeline.n_columns, 'column')}{names}.")
    show(f"The output 'scores' has {counted(model.n_components, 'component')}.")
