"""`prinax explain`."""

import prinax
from prinax.cli.options import Choosing, Files, Fitting
from prinax.cli.printing import as_flag, show


def explain(files: Files, reading: Choosing, fitting: Fitting) -> None:
    """Show the calculation step by step, on your own numbers."""
    table = reading.open(files)
    steps = prinax.explain(table, fitting.n_components, **fitting.options)
    show(f"Read {table.origin.description}\n\n{steps.as_text(as_flag)}")
