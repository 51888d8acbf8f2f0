"""The model file: a ZIP archive of a JSON header and float64 arrays (docs/model-file.md)."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from prinax.atomic import atomic_path
from prinax.core import Array
from prinax.core.plugin import P, Plugin
from prinax.errors import PrinaxError, announce
from prinax.kinds import KINDS
from prinax.kinds.kind import Decomposition
from prinax.model.model import Model
from prinax.options import FITTING, Path
from prinax.schema.grid import GridAxis, is_grid
from prinax.solvers import SolverReport
from prinax.steps import STEPS
from prinax.steps.gaps import Filler
from prinax.steps.pipeline import Pipeline
from prinax.steps.scaler import Scaler

FORMAT_VERSION = 2
HEADER = "header.json"
MOST_BYTES = 32 << 30
MOST_HEADER_BYTES = 256 << 20
MOST_EXPANSION = 100  # prinax does not compress, so only a repacked file expands at all
MOST_COLUMNS = 50_000_000  # as many as a sparse file may have

Checks = Mapping[str, Callable[[Any], bool]]


def _is(*kinds: type, least: float = 0) -> Callable[[Any], bool]:
    return lambda x: type(x) in kinds and (type(x) in (str, bool) or least <= x < 1e308)


def _are(kind: type) -> Callable[[Any], bool]:
    return lambda values: type(values) is list and all(map(_is(kind), values))


SCALARS: Checks = {
    "columns": lambda value: value is None or _are(str)(value),
    "n_columns": lambda value: _is(int)(value) and value <= MOST_COLUMNS,
    "weights": _is(bool, str),
    "missing": FITTING.choices["missing"].__contains__,
    "aside": lambda value: _are(int)(value) and value == sorted(set(value)),
    "notices": _are(str),
    "weight_kind": FITTING.choices["weight_kind"].__contains__,
    "outliers": lambda value: _is(int)(value) and value < 2**63,
    "n_samples": lambda value: _is(int)(value) and value < 2**63,
    "indicators": _is(int),
    "gap_codes": lambda value: type(value) is list and all(map(_is(float, least=-1e308), value)),
    "layer": _is(str),
    "grid": is_grid,
    "effective_samples": lambda value: _is(int, float)(value) and value > 1,
    "scaling": FITTING.choices["scale"].__contains__,
    "feature_range": lambda value: list(map(type, value)) == [float, float],
    **dict.fromkeys(["center", "whiten", "of_matrix"], _is(bool)),
    **dict.fromkeys(["total_variance", "next_eigenvalue", "tie", "max_missing"], _is(int, float)),
}
SOLVER = {"name": _is(str), "reason": _is(str), "passes": _is(int), "error_bound": _is(int, float)}
# The shape of each array: k components, d variables, and * for any length.
ARRAYS = {"components": "kd", "eigenvalues": "k", "null": "k"}
ARRAYS |= dict.fromkeys(["mean", "std", "offset", "scale"], "d")
OPTIONAL_ARRAYS = {"discarded": "*", "gaps": "d", "column_weights": "d"}
FILLER_ARRAYS = {"filler_offset": "d", "filler_scale": "d", "filler_factors": "*d"}


def save(model: Model, path: Path, extras: dict[str, Any] | None = None) -> None:
    """Write a model, with any JSON `extras` that belong to what is built on it."""
    pipeline = model.pipeline
    fields = pipeline._asdict() | pipeline.scaler._asdict() | model.decomposition._asdict()
    arrays = {name: fields[name] for name in ARRAYS | OPTIONAL_ARRAYS if fields[name] is not None}
    arrays |= zip(FILLER_ARRAYS, pipeline.filler or (), strict=False)

    def entry(prefix: str, plugin: Plugin, table: Mapping[str, type]) -> dict[str, Any]:
        if table.get(plugin.name()) is not type(plugin):
            raise PrinaxError(f"{plugin!r} is not part of prinax, so no file could bring it back.")
        arrays.update({prefix + key: getattr(plugin, key) for key in plugin.keys(settings=False)})
        return {"name": plugin.name(), **plugin.settings()}

    header: dict[str, Any] = {"format": "prinax", "version": FORMAT_VERSION}
    header["kind"] = entry("kind_", model.kind, KINDS)
    header["steps"] = [entry(f"step{at}_", step, STEPS) for at, step in enumerate(model.steps)]
    header |= {name: fields[name] for name in SCALARS}
    header |= {"solver": model.solver._asdict(), "arrays": list(arrays), "extras": extras or {}}
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # A bare ZipInfo has a fixed date, so that one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.ascontiguousarray(array, "<f8"), (1, 0))
    announce(*model.kind.disclosures())


def read(path: Path) -> tuple[Model, dict[str, Any]]:
    """A saved model and its extras."""
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise PrinaxError(f"{os.fspath(path)} is not a prinax model file.")
        try:
            with zipfile.ZipFile(file) as archive:
                header = _read_header(archive, os.fstat(file.fileno()).st_size)
                return _read_model(archive, header), dict(header["extras"])
        except PrinaxError as error:
            raise PrinaxError(f"{os.fspath(path)} {error}.") from None
        except _DAMAGE as error:
            cause = f"{error} is absent" if isinstance(error, KeyError) else error
            raise PrinaxError(f"{os.fspath(path)} is cut short or damaged: {cause}.") from None


_DAMAGE = (
    zipfile.BadZipFile, zlib.error, ArithmeticError, EOFError, LookupError, OSError, RuntimeError,
    TypeError, ValueError,
)  # fmt: skip


def _read_header(archive: zipfile.ZipFile, file_size: int) -> dict[str, Any]:
    if HEADER not in archive.namelist():
        raise PrinaxError("is not a prinax model file")
    size, limit = sum(entry.file_size for entry in archive.infolist()), MOST_EXPANSION * file_size
    if size > min(limit, MOST_BYTES) or archive.getinfo(HEADER).file_size > MOST_HEADER_BYTES:
        raise PrinaxError(
            f"would unpack to {size / 1e6:,.0f} MB. The limits are {MOST_BYTES >> 30} GiB, "
            f"{MOST_EXPANSION} times the file's size, and {MOST_HEADER_BYTES >> 20} MiB of header"
        )
    header = json.loads(archive.read(HEADER))
    if not isinstance(header, dict) or header.get("format") != "prinax":
        raise PrinaxError("is not a prinax model file")
    if header["version"] > FORMAT_VERSION:
        raise PrinaxError(
            f"has format version {header['version']}, and this prinax reads up to "
            f"{FORMAT_VERSION}: it comes from a newer release. Upgrade prinax"
        )
    return header


def _checked(fields: Mapping[str, Any], checks: Checks) -> dict[str, Any]:
    for name, is_valid in checks.items():
        if not is_valid(fields[name]):
            raise ValueError(f"{name} has an impossible value")
    return {key: tuple(fields[key]) if type(fields[key]) is list else fields[key] for key in checks}


def _read_array(
    archive: zipfile.ZipFile, name: str, axes: str | None, sizes: dict[str, int]
) -> Array:
    with archive.open(f"{name}.npy") as entry:
        np.lib.format.read_magic(entry)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(entry)
        # The entry's own size bounds the read, whatever shape its header claims.
        array = np.frombuffer(entry.read(), "<f8").reshape(shape).astype(float, copy=False)
    pairs = zip(axes or "*" * len(shape), shape, strict=True)
    expected = [size if axis == "*" else sizes.setdefault(axis, size) for axis, size in pairs]
    if fortran or dtype != "<f8" or expected != list(shape) or not np.isfinite(array).all():
        raise ValueError(f"{name} is not a finite float64 array of the right shape")
    return array


def _from_version_1(header: dict[str, Any], n_features: int) -> dict[str, Any]:
    """Version 1 had four fixed options in place of steps, and one kind."""
    log, normalize, diff, lags = itemgetter("log", "normalize", "diff", "lags")(header["recipe"])
    steps = [
        log and {"name": "log", "offset": {"log": 0, "log1p": 1}[log]},
        normalize and {"name": normalize},
        diff and {"name": "diff"},
        lags and {"name": "lags", "n": lags},
    ]
    added = {"kind": {"name": "classical"}, "n_columns": n_features // (lags + 1), "aside": []}
    added |= {"weight_kind": "frequency" if header["weights"] else None, "outliers": 0}
    added |= {"of_matrix": False, "gap_codes": [], "layer": "", "grid": []}
    return (
        header | added | {"indicators": 0, "max_missing": 1.0, "steps": list(filter(None, steps))}
    )


def _read_plugin(
    archive: zipfile.ZipFile, prefix: str, entry: Any, table: Mapping[str, type[P]]
) -> P:
    settings = dict(entry)
    if (kind := table.get(name := settings.pop("name"))) is None:
        raise PrinaxError(f"uses {name!r}, which comes from a newer release. Upgrade prinax")
    arrays = {x: _read_array(archive, prefix + x, None, {}) for x in kind.keys(settings=False)}
    try:
        return kind(**settings, **arrays)
    except PrinaxError:
        raise ValueError(f"{name} has an impossible setting") from None


def _read_model(archive: zipfile.ZipFile, header: dict[str, Any]) -> Model:
    fields: dict[str, Any] = {"filler": None}
    sizes: dict[str, int] = {}
    for name, axes in (ARRAYS | OPTIONAL_ARRAYS).items():
        absent = name in OPTIONAL_ARRAYS and name not in header["arrays"]
        fields[name] = None if absent else _read_array(archive, name, axes, sizes)
    header = _from_version_1(header, sizes["d"]) if header["version"] == 1 else header
    fields |= _checked(header, SCALARS)
    if fields["missing"] != "error":
        fields["filler"] = Filler(*(_read_array(archive, *x, sizes) for x in FILLER_ARRAYS.items()))
    steps = enumerate(header["steps"])
    fields |= {
        "null": fields["null"] != 0,
        "grid": tuple(map(GridAxis._make, fields["grid"])),
        "gaps": None if fields["gaps"] is None else fields["gaps"].astype(np.int64),
        "solver": SolverReport(**_checked(header["solver"], SOLVER)),
        "kind": _read_plugin(archive, "kind_", header["kind"], KINDS),
        "steps": tuple(_read_plugin(archive, f"step{at}_", step, STEPS) for at, step in steps),
        "scaler": Scaler._make(fields[name] for name in Scaler._fields),
    }
    pipeline = Pipeline._make(fields[name] for name in Pipeline._fields)
    found = Decomposition._make(fields[name] for name in Decomposition._fields)
    if not (_fits_together(pipeline, sizes["d"]) and found.kind.matches(sizes["k"], sizes["d"])):
        raise ValueError("its columns do not match its arrays")
    positive = np.concat([found.eigenvalues[~found.null], fields["scale"]])
    if (found.spectrum < 0).any() or (positive <= 0).any():
        raise ValueError("an eigenvalue or a scale is not positive")
    return Model(pipeline, found)


def _fits_together(pipeline: Pipeline, n_features: int) -> bool:
    width = pipeline.n_columns
    if not (pipeline.scaler.n_samples or pipeline.of_matrix):
        return False
    if max(pipeline.aside, default=-1) >= width or len(pipeline.columns or range(width)) != width:
        return False
    try:
        return max(widths := pipeline.widths()) <= MOST_COLUMNS and widths[-1] == n_features > 0
    except PrinaxError:
        return False
