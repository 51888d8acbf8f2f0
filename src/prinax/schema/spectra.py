"""Which columns of a table of spectra lie on their axis."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

_PLACE = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?)(\D*(?:-1)?\W?)")  # 950, X950.5, 950 nm, 4000 cm-1


def off_axis(names: Sequence[str]) -> list[str]:
    """The few names that are no wavelength, where the others are such numbers in order."""
    found = [_PLACE.fullmatch(name) for name in names]
    forms = [place and (place[1], place[3]) for place in found]
    usual, count = Counter(forms).most_common(1)[0]
    if usual is None or count < 5 or not len(names) / 2 < count < len(names):
        return []
    same = (x for x, form in zip(found, forms, strict=True) if x and form == usual)
    places = [float(place[2].replace(",", ".")) for place in same]
    if min(places) <= 1 and count < 30:  # x1 to x9 are merely numbered.
        return []
    steps = np.sign(np.diff(places))
    # An instrument with two detectors steps back where they meet.
    if abs(steps.sum()) < 0.8 * len(steps):
        return []
    # A wavelength that rounding repeats has been numbered, as 950_2.
    again = re.compile(r"(.+?)(_|\.)\d").fullmatch
    on = {name for name, form in zip(names, forms, strict=True) if form == usual}
    return [x for x in names if x not in on and not ((stem := again(x)) and stem[1] in on)]
