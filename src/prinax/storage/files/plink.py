"""PLINK's .bed, with its .bim and .fam. A variable counts one allele of a variant."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from prinax.core import Array
from prinax.errors import PrinaxError
from prinax.options import ReadOptions, Wanted
from prinax.schema.roles import Role
from prinax.storage.containers.container import Container, RowLabel, refuse_transposing
from prinax.storage.containers.genotypes import Calls, GenotypeSource
from prinax.storage.extras import library
from prinax.storage.files.text.decoding import File
from prinax.storage.stream import Stream

UNKNOWN = "0", "."  # of an allele that no sample has, or a variant without a name


def open_bed(file: File, options: ReadOptions, wanted: Wanted) -> Container:
    reader = library("bed_reader", "bio", "Reading PLINK's .bed")
    for ending in ".bim", ".fam":
        if not (beside := file.path.with_suffix(ending)).is_file():
            raise PrinaxError(f"{file.place} needs the file {beside.name} beside it.")
    try:
        unread = dict.fromkeys(["father", "mother", "cm_position"])
        bed = reader.open_bed(file.path, properties=unread, num_threads=1)
        names, flipped = _variants(bed, wanted)
        labels = {"IID": RowLabel(partial(pl.Series, bed.iid), Role.INDEX)}
        others = {"FID": bed.fid, "SEX": bed.sex, "PHENO": bed.pheno}
    except (ValueError, IndexError) as error:
        raise PrinaxError(f"The .bim or .fam of {file.place} is damaged: {error}") from None
    (n_rows, width), size = bed.shape, file.path.stat().st_size
    if size != (expected := 3 + -(-n_rows // 4) * width):
        raise PrinaxError(
            f"{file.place} has {size:,} bytes, but the {n_rows:,} samples of its .fam and the "
            f"{width:,} variants of its .bim take {expected:,}. It is cut short, or they do not "
            "belong together."
        )
    labels |= {name: RowLabel(partial(pl.Series, cells)) for name, cells in others.items()}
    part = Bed(Calls(bed, file.path, flipped), names, labels, file.place, "PLINK genotypes")
    part.in_file, part.reopen = True, partial(open_bed, file, options, wanted)
    refuse_transposing(part, options)
    return part


class Bed(Container):
    preset = "genotypes"

    def streamed(self) -> Stream:
        return GenotypeSource(self.values, np.arange(self.width))


def _variants(bed: Any, wanted: Wanted) -> tuple[list[str], Array]:
    """Names such as rs123_A/G, which counts A; and which variants count a model's other allele."""
    ids = bed.sid.tolist()
    for at in np.flatnonzero(np.isin(bed.sid, UNKNOWN)).tolist():
        ids[at] = f"{bed.chromosome[at]}:{bed.bp_position[at]}"
    variants = list(zip(ids, bed.allele_1.tolist(), bed.allele_2.tolist(), strict=True))
    names = [f"{name}_{counted}/{other}" for name, counted, other in variants]
    flipped = np.zeros(len(names), bool)
    if wanted and (absent := set(wanted).difference(names)):
        sought: dict[str, list[Sequence[str]]] = {}
        for name in sorted(absent):
            variant, _, pair = name.rpartition("_")
            sought.setdefault(variant, []).append([name, *pair.split("/", 1)])
        for at, (variant, *own) in enumerate(variants):
            for name, *alleles in sought.get(variant, ()):
                if name in absent and (_agree(own, alleles) or _agree(own[::-1], alleles)):
                    names[at], flipped[at] = name, not _agree(own, alleles)
                    absent.remove(name)
                    break
    return names, flipped


def _agree(own: Sequence[str], others: Sequence[str]) -> bool:
    """Where one side has not seen an allele, the other allele must tell."""
    pairs = list(zip(own, others, strict=False))
    known = [a == b for a, b in pairs if a not in UNKNOWN and b not in UNKNOWN]
    return len(pairs) == 2 and bool(known) and all(known)
