"""`prinax describe`, and the options about meaning that `prinax fit` shares with it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import prinax
from prinax.cli.options import Choosing, Files, Fitting, Json, option
from prinax.cli.outputs import is_piped, output, staged
from prinax.cli.printing import show, show_json
from prinax.errors import PrinaxError

if TYPE_CHECKING:
    from prinax.core import Source
    from prinax.model import Model
    from prinax.results.labelled import Result
    from prinax.storage.files.source import FileSource

Results = dict[str, Any]
POINTS = "variables", "columns", "categories", "rows"
Method = Literal["varimax", "promax", "oblimin"]


@dataclass
class Meaning:
    supplementary: Annotated[list[str] | None, option("Columns to place, not fit.", "NAMES")] = None
    rotate: Annotated[Method | None, option("Rotate the loadings.")] = None
    kaiser: Annotated[bool, option("Normalise for --rotate, as SPSS does.")] = True
    bootstrap: Annotated[bool, Option("--bootstrap", help="Give intervals.")] = False
    resamples: Annotated[int, option("For --bootstrap.", metavar="N", min=20)] = 1000
    level: Annotated[float, option("Of the intervals.", metavar="SHARE")] = 0.95
    block_length: Annotated[int | None, option("Rows to resample together.", "N", min=1)] = None
    seed: Annotated[int, option("Of the resamples.", metavar="N", min=0)] = 0

    def set_aside(self, table: "FileSource") -> "FileSource":
        """Before the fit: check the options, and take the supplementary columns out."""
        if self.bootstrap:
            self._plan()
        elif (self.resamples, self.level, self.block_length, self.seed) != (1000, 0.95, None, 0):
            raise PrinaxError("--resamples, --level, --block-length and --seed need --bootstrap.")
        if not (self.kaiser or self.rotate):
            raise PrinaxError("--no-kaiser needs --rotate.")
        if not self.supplementary:
            return table
        from prinax.schema.names import pick

        schema = table.schema
        self.supplementary = list(aside := pick(self.supplementary, schema.names, schema.place))
        variables = tuple(name for name in schema.variables if name not in aside)
        texts = [name for name in schema.labels if name not in aside]
        if not variables and not texts:
            raise PrinaxError("--supplementary takes every numeric column, so none is left to fit.")
        # As excluded ones, they are not among the columns of --categorical all.
        excluded = (*schema.excluded, *(name for name in aside if name in schema.labels))
        table = table.select(variables)
        return table.but(schema=table.schema._replace(excluded=excluded))

    def results(
        self, model: "Model", source: "Source", fitting: Fitting, everything: bool = False
    ) -> Results:
        """After the fit: what was asked for, and with `everything` the variables and rows too."""
        found: Results = {}
        if everything or self.supplementary:
            described = prinax.describe(model, source, self.supplementary, **fitting.running)
            if everything:
                parts = {name: getattr(described, name) for name in POINTS}
                found |= {name: part for name, part in parts.items() if part is not None}
                found |= {"labels": described.labels} if described.labels else {}
            if described.supplementary:
                found["supplementary"] = described.supplementary
        if self.rotate:
            found["rotation"] = prinax.rotate(model, self.rotate, normalize=self.kaiser)
        if self.bootstrap:
            found["bootstrap"] = self._plan().of(model, source, fitting.request())
        return found

    def _plan(self) -> Any:
        from prinax.analysis.bootstrap.plan import Plan

        return Plan(self.resamples, self.level, self.block_length, self.seed)


def as_text(results: Results) -> list[str]:
    """The lines to print under the model's summary."""
    from prinax.analysis.describe.measures import TITLES

    titles = {name: f"{title}\n" for name, title in TITLES.items()}
    return [f"\n{titles.get(name, '')}{result}" for name, result in results.items()]


def as_fields(results: Results) -> dict[str, Any]:
    """The results for --json, under the names that the library gives their parts."""

    def take(result: Any, *names: str) -> dict[str, Any]:
        return {name: getattr(result, name) for name in names}

    def points(result: Any) -> dict[str, Any] | None:
        return result and {"names": list(map(str, result.names)), **take(result, *result.measures)}

    fields: dict[str, Any] = {n: points(results[n]) for n in POINTS if n in results}
    if extra := results.get("supplementary"):
        fields["supplementary"] = {
            "variables": points(extra.variables),
            "categories": points(extra.categories),
            "eta2": extra.categories and dict(zip(extra.eta2.rows, extra.eta2, strict=True)),
        }
    if labels := results.get("labels"):
        names = {"names": list(labels.strength.rows)}
        fields["associations"] = names | take(labels, "measures", "strength", "p_value")
    if rotation := results.get("rotation"):
        measures = "loadings", "variance", "matrix", "correlations", "communalities"
        fields["rotation"] = take(rotation, "method", "normalized", *measures)
    if intervals := results.get("bootstrap"):
        settings = "level", "n_resamples", "block_length"
        fields["bootstrap"] = take(intervals, *settings, "eigenvalue_interval", "loading_interval")
    return fields


def write_result(path: str, result: "Result") -> None:
    from prinax.storage.files.writing import write_table

    write_table(path, result.to_frame("polars"))


def describe(
    files: Files,
    reading: Choosing,
    fitting: Fitting,
    meaning: Meaning,
    variables: Annotated[str | None, output("Write each variable's measures.")] = None,
    rows: Annotated[str | None, output("Write each row's measures.")] = None,
    categories: Annotated[str | None, output("Write the measures of --categorical.")] = None,
    placed: Annotated[str | None, output("Write the measures of --supplementary.")] = None,
    rotated: Annotated[str | None, output("Write the loadings of --rotate.")] = None,
    rotated_scores: Annotated[str | None, output("Write the scores of --rotate.")] = None,
    intervals: Annotated[str | None, output("Write the loadings' intervals.")] = None,
    json: Json = False,
) -> None:
    """Say what the components mean: correlations, cos², contributions, rotations, intervals."""
    from prinax.model.summary import Summary

    if placed and not meaning.supplementary:
        raise PrinaxError("--placed needs --supplementary.")
    if categories and not fitting.options["categorical"]:
        raise PrinaxError("--categories needs --categorical.")
    if (rotated or rotated_scores) and not meaning.rotate:
        raise PrinaxError("--rotated and --rotated-scores need --rotate.")
    if intervals and not meaning.bootstrap:
        raise PrinaxError("--intervals needs --bootstrap.")
    outputs = {"variables": variables, "rows": rows, "supplementary": placed}
    outputs |= {"categories": categories, "rotation": rotated, "bootstrap": intervals}
    piped = is_piped(json, *outputs.values(), rotated_scores)
    with staged([*files, reading.metadata], [*outputs.values(), rotated_scores]) as paths:
        table = meaning.set_aside(reading.open(files))
        model = prinax.fit(table, fitting.n_components, **fitting.options)
        results = meaning.results(model, table, fitting, everything=True)
        for name, path in outputs.items():
            if path and name == "rows":
                results[name].write(paths[path])
            elif path and name not in results:
                raise PrinaxError("--categorical found no categories for --categories to write.")
            elif path:
                write_result(paths[path], results[name])
        if rotated_scores:
            results["rotation"].transform(table, to=paths[rotated_scores], **fitting.running)
    if json:
        names = "n_samples", "feature_names", "eigenvalues", "explained_variance_ratio", "notices"
        show_json({name: getattr(model, name) for name in names} | as_fields(results))
    else:
        show(fitting.report(table, Summary(model), *as_text(results)), aside=piped)
