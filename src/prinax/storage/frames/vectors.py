"""Finding a frame's column of vectors, at no cost to the frames that have none."""

from prinax.core import Source
from prinax.options import ReadOptions, Wanted
from prinax.schema.vectors import JUDGED, chosen_vectors, vector_length
from prinax.storage.frames.source import PLACE, FrameSource


def vectors_of(frame: FrameSource, options: ReadOptions, wanted: Wanted) -> Source | None:
    """The table with its chosen vectors as the variables, or None where it has none."""
    if wanted is not None and not wanted:
        return None
    others = (j for j, kind in enumerate(frame.types) if kind == "O")
    lengths = {frame.titles[j]: vector_length(frame.cells(j, JUDGED)) for j in others}
    found = [name for name, length in lengths.items() if length]
    if not found or not (chosen := chosen_vectors(found, frame.titles, options, wanted, PLACE)):
        return None
    from prinax.storage.containers.vectors import open_vectors

    return open_vectors(frame, {name: lengths[name] for name in chosen}, options, wanted)
