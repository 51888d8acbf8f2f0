"""The model file: a ZIP archive of a JSON header and float64 arrays (docs/model-file.md)."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from prinax.atomic import atomic_path
from prinax.core.arrays import Array
from prinax.errors import PrinaxError
from prinax.model.model import Model
from prinax.solvers.columns import SCALINGS
from prinax.solvers.goal import SolverReport
from prinax.steps.gaps import MISSING, Filler
from prinax.steps.recipe import LOGS, NORMALIZATIONS, Recipe

FORMAT_VERSION = 1
HEADER = "header.json"
MOST_BYTES = 32 << 30
MOST_HEADER_BYTES = 256 << 20
MOST_EXPANSION = 100  # prinax does not compress, so only a repacked file expands at all

Path = str | os.PathLike[str]


def _is_size(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 1e308


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _is_flag(value: Any) -> bool:
    return type(value) is bool


def _is_text(value: Any) -> bool:
    return type(value) is str


def _is_texts(value: Any) -> bool:
    return type(value) is list and all(map(_is_text, value))


Checks = Mapping[str, Callable[[Any], bool]]
SCALARS: Checks = {
    "total_variance": _is_size,
    "n_samples": lambda value: _is_count(value) and value > 0,
    "effective_samples": _is_size,
    "next_eigenvalue": _is_size,
    "tie": _is_size,
    "columns": lambda value: value is None or _is_texts(value),
    "scaling": lambda value: value in SCALINGS,
    "feature_range": lambda value: list(map(type, value)) == [float, float],
    "weights": lambda value: _is_flag(value) or _is_text(value),
    "center": _is_flag,
    "whiten": _is_flag,
    "missing": lambda value: value in MISSING,
    "notices": _is_texts,
}
RECIPE: Checks = {
    "log": lambda value: value in LOGS,
    "normalize": lambda value: value in NORMALIZATIONS,
    "diff": _is_flag,
    "lags": _is_count,
}
SOLVER: Checks = {
    "name": _is_text,
    "reason": _is_text,
    "passes": _is_count,
    "error_bound": _is_size,
}
# The shape of each array: k components, d variables, and * for any length.
ARRAYS = {"components": "kd", "eigenvalues": "k", "null": "k"} | dict.fromkeys(
    ["mean", "std", "offset", "scale"], "d"
)
OPTIONAL_ARRAYS = {"discarded": "*", "gaps": "d"}
FILLER_ARRAYS = {"filler_offset": "d", "filler_scale": "d", "filler_factors": "*d"}


def save(model: Model, path: Path, extras: Mapping[str, Any] | None = None) -> None:
    """Write a model, with any JSON `extras` that belong to what is built on it."""
    header = {"format": "prinax", "version": FORMAT_VERSION, "extras": dict(extras or {})}
    header |= {name: getattr(model, name) for name in SCALARS}
    header |= {"recipe": model.recipe._asdict(), "solver": model.solver._asdict()}
    arrays = {name: getattr(model, name) for name in ARRAYS | OPTIONAL_ARRAYS}
    arrays |= zip(FILLER_ARRAYS, model.filler or (), strict=False)
    arrays = {name: array for name, array in arrays.items() if array is not None}
    header["arrays"] = list(arrays)
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # A bare ZipInfo has a fixed date, so that one model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, np.ascontiguousarray(array, "<f8"), (1, 0))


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
    zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError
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
    return {
        name: tuple(fields[name]) if type(fields[name]) is list else fields[name] for name in checks
    }


def _read_array(archive: zipfile.ZipFile, name: str, axes: str, sizes: dict[str, int]) -> Array:
    with archive.open(f"{name}.npy") as entry:
        np.lib.format.read_magic(entry)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(entry)
        # The entry's own size bounds the read, whatever shape its header claims.
        array = np.frombuffer(entry.read(), "<f8").reshape(shape).astype(float, copy=False)
    expected = [
        size if axis == "*" else sizes.setdefault(axis, size)
        for axis, size in zip(axes, shape, strict=True)
    ]
    if fortran or dtype != "<f8" or expected != list(shape) or not np.isfinite(array).all():
        raise ValueError(f"{name} is not a finite float64 array of the right shape")
    return array


def _read_model(archive: zipfile.ZipFile, header: dict[str, Any]) -> Model:
    fields, sizes = _checked(header, SCALARS), dict[str, int]()
    for name, axes in (ARRAYS | OPTIONAL_ARRAYS).items():
        absent = name in OPTIONAL_ARRAYS and name not in header["arrays"]
        fields[name] = None if absent else _read_array(archive, name, axes, sizes)
    if fields["missing"] != "error":
        fields["filler"] = Filler(
            *(_read_array(archive, *entry, sizes) for entry in FILLER_ARRAYS.items())
        )
    fields["null"] = fields["null"] != 0
    fields["gaps"] = None if fields["gaps"] is None else fields["gaps"].astype(np.int64)
    model = Model(
        recipe=Recipe(**_checked(header["recipe"], RECIPE)),
        solver=SolverReport(**_checked(header["solver"], SOLVER)),
        **fields,
    )
    width = len(model.columns) if model.columns is not None else model.n_columns
    if not model.n_features or width * (model.recipe.lags + 1) != model.n_features:
        raise ValueError("its columns do not match its arrays")
    if (
        (model.eigenvalues < 0).any()
        or not model.eigenvalues[~model.null].all()
        or (model.scale <= 0).any()
    ):
        raise ValueError("an eigenvalue or a scale is not positive")
    return model
