"""`prinax explain`."""

from prinax.cli.options import Choosing, Files, Fitting
from prinax.cli.printing import show


def explain(files: Files, reading: Choosing, fitting: Fitting) -> None:
    """Show the calculation step by step, on your own numbers."""
    from prinax.cli.data import analyse, open_data
    from prinax.views.explain.work import explain_source

    table = open_data(files, reading)
    steps, _ = analyse(
        table, fitting, lambda rows: explain_source(rows, fitting.options(), command=True)
    )
    show(f"Read {table.description}\n\n{steps}")
