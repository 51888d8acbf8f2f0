"""`prinax describe`, and the options about meaning that `prinax fit` shares with it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from prinax.cli.options import Choosing, Files, Fitting, Json, option, output
from prinax.cli.outputs import is_piped, staged
from prinax.cli.printing import show, show_json
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.core import Source
    from prinax.model import Model
    from prinax.results.labelled import Result
    from prinax.storage.files import FileTable

Results = dict[str, Any]


@dataclass
class Meaning:
    supplementary: Annotated[
        list[str] | None,
        option("Columns to place on the components, without shaping them.", metavar="NAMES"),
    ] = None
    rotate: Annotated[
        Literal["varimax", "promax"] | None,
        option("Rotate the loadings: varimax or promax.", metavar="HOW"),
    ] = None
    bootstrap: Annotated[
        bool, option("Give intervals for the eigenvalues and loadings.", "--bootstrap")
    ] = False
    resamples: Annotated[int, option("For --bootstrap.", metavar="N", min=20)] = 1000
    level: Annotated[float, option("Of the intervals.", metavar="SHARE")] = 0.95
    block_length: Annotated[
        int | None, option("Resample a time series in blocks of N rows.", metavar="N", min=1)
    ] = None
    seed: Annotated[int, option("Of the resamples.", metavar="N", min=0)] = 0

    def set_aside(self, table: "FileTable") -> "FileTable":
        """Before the fit: check the options, and take the supplementary columns out."""
        if self.bootstrap:
            self._plan()
        elif (self.resamples, self.level, self.block_length, self.seed) != (1000, 0.95, None, 0):
            raise PrinaxError("--resamples, --level, --block-length and --seed need --bootstrap.")
        if not self.supplementary:
            return table
        from prinax.schema.names import pick

        first = table.files[0]
        names = list(dict.fromkeys([*first.names, *table.labels]))
        self.supplementary = list(aside := pick(self.supplementary, names, first.place))
        if not (variables := [name for name in table.variables if name not in aside]):
            raise PrinaxError("--supplementary takes every numeric column, so none is left to fit.")
        return table.select(variables)

    def results(
        self, model: "Model", source: "Source", fitting: Fitting, everything: bool = False
    ) -> Results:
        """After the fit: what was asked for, and with `everything` the variables and rows too."""
        import prinax

        found: Results = {}
        if everything or self.supplementary:
            described = prinax.describe(
                model, source, self.supplementary, device=fitting.device, progress=fitting.progress
            )
            if everything:
                found |= {"variables": described.variables, "rows": described.rows}
            if described.supplementary:
                found["supplementary"] = described.supplementary
        if self.rotate:
            found["rotation"] = prinax.rotate(model, self.rotate)
        if self.bootstrap:
            found["bootstrap"] = self._plan().run(model, source, fitting.options())
        return found

    def _plan(self) -> Any:
        from prinax.analysis.bootstrap.plan import Plan

        return Plan(self.resamples, self.level, self.block_length, self.seed)


def as_text(results: Results) -> list[str]:
    """The lines to print under the model's summary."""
    titles = {"variables": "Variables\n", "rows": "Rows\n"}
    return [f"\n{titles.get(name, '')}{result}" for name, result in results.items()]


def as_fields(results: Results) -> dict[str, Any]:
    """The results for --json, under the names that the library gives their parts."""

    def take(result: Any, *names: str) -> dict[str, Any]:
        return {name: getattr(result, name) for name in names}

    def points(result: Any) -> dict[str, Any] | None:
        return result and {"names": list(map(str, result.names)), **take(result, *result.measures)}

    fields: dict[str, Any] = {n: points(results[n]) for n in ("variables", "rows") if n in results}
    if extra := results.get("supplementary"):
        fields["supplementary"] = {
            "variables": points(extra.variables),
            "categories": points(extra.categories),
            "eta2": extra.categories and dict(zip(extra.eta2.rows, extra.eta2, strict=True)),
        }
    if rotation := results.get("rotation"):
        fields["rotation"] = take(
            rotation, "method", "loadings", "variance", "matrix", "correlations"
        )
    if intervals := results.get("bootstrap"):
        settings = "level", "n_resamples", "block_length"
        fields["bootstrap"] = take(intervals, *settings, "eigenvalue_interval", "loading_interval")
    return fields


def write_result(path: str, result: "Result") -> None:
    from prinax.storage.files import write_table

    write_table(path, result.to_frame("polars"))


def _write_rows(
    path: str, result: "Result", model: "Model", table: "FileTable", show: bool | None
) -> None:
    """With all their labels, as scores are written."""
    import numpy as np

    from prinax.cli.data import LabelledRows, write_rows

    rows, columns = LabelledRows(table, model.recipe.history), result.table().columns
    for batch in table.batches(labels=True):
        rows.note(batch)
    write_rows(path, list(columns), rows, [np.column_stack(list(columns.values()))], show)


def describe(
    files: Files,
    reading: Choosing,
    fitting: Fitting,
    meaning: Meaning,
    variables: Annotated[str | None, output("Write each variable's measures.")] = None,
    rows: Annotated[str | None, output("Write each row's measures.")] = None,
    placed: Annotated[str | None, output("Write the measures of --supplementary.")] = None,
    rotated: Annotated[str | None, output("Write the loadings of --rotate.")] = None,
    rotated_scores: Annotated[str | None, output("Write the scores of --rotate.")] = None,
    intervals: Annotated[str | None, output("Write the loadings' intervals.")] = None,
    json: Json = False,
) -> None:
    """Say what the components mean: correlations, cos², contributions, rotations, intervals."""
    from prinax.cli.data import analyse, open_data, write_scores
    from prinax.fitting import fit_source

    for path, asked, need in (
        (placed, meaning.supplementary, "--placed needs --supplementary."),
        (
            rotated or rotated_scores,
            meaning.rotate,
            "--rotated and --rotated-scores need --rotate.",
        ),
        (intervals, meaning.bootstrap, "--intervals needs --bootstrap."),
    ):
        if path and not asked:
            raise PrinaxError(need)
    outputs = {"variables": variables, "rows": rows, "supplementary": placed}
    outputs |= {"rotation": rotated, "bootstrap": intervals}
    piped = is_piped(json, *outputs.values(), rotated_scores)
    with staged([*files, reading.metadata], [*outputs.values(), rotated_scores]) as paths:
        table = meaning.set_aside(open_data(files, reading))
        (model, _), source = analyse(table, fitting, lambda x: fit_source(x, fitting.options()))
        results = meaning.results(model, source, fitting, everything=True)
        for name, path in outputs.items():
            if path and name == "rows":
                _write_rows(paths[path], results[name], model, source.table, fitting.progress)
            elif path:
                write_result(paths[path], results[name])
        if rotated_scores:
            scorer = results["rotation"].scorer
            write_scores(
                paths[rotated_scores], scorer, source.table, fitting.device, fitting.progress
            )
    if json:
        names = "n_samples", "feature_names", "eigenvalues", "explained_variance_ratio", "notices"
        show_json({name: getattr(model, name) for name in names} | as_fields(results))
    else:
        lines = f"Read {table.description}", fitting.defaults_used(), replace(model, notices=())
        show("\n".join(str(line) for line in (*lines, *as_text(results)) if line), aside=piped)
