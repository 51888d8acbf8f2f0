"""Rules for how many components to keep. All but Minka's set a bar for each eigenvalue."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from prinax.core import Array, Source
from prinax.fitting.horn import chance_eigenvalues
from prinax.options import refusal
from prinax.solvers import Columns
from prinax.solvers.goal import Rule

ROUNDING = 1e-9  # an eigenvalue must clear its bar by so much, relatively
NEGLIGIBLE = 1e-13  # of the first eigenvalue: data without noise has a median of rounding


class Spectrum(NamedTuple):
    """What the rules look at."""

    values: Array  # every eigenvalue that data of this shape could have above 0
    variances: Array  # of the scaled columns; 0 for a constant one, which does not count
    freedom: float  # the rows that the weights are worth, less one for the mean
    rows: Source | None = None  # without them, the columns are taken for normal

    @classmethod
    def of(cls, values: Array, variances: Array, n_rows: int, worth: float, center: bool) -> Self:
        # Frequency weights stand for repeated rows, which would add eigenvalues of 0.
        size = min(int(np.count_nonzero(variances)), max(n_rows, round(worth)) - center)
        return cls(np.pad(values, (0, size))[:size], variances, max(worth - center, 1))

    def bars(self, rule: str) -> Array:
        return BARS[rule](self) if len(self.values) else self.values

    def count_over(self, bars: Array) -> int:
        """How many eigenvalues clear their bars before the first that does not."""
        over = self.values > np.maximum(bars * (1 + ROUNDING), NEGLIGIBLE * self.values[:1])
        return int(np.append(over, False).argmin())


def kaiser(spectrum: Spectrum) -> Array:
    """The variance of an average column: 1 after z-scoring."""
    return np.full(
        len(spectrum.values), spectrum.variances.sum() / np.count_nonzero(spectrum.variances)
    )


def broken_stick(spectrum: Spectrum) -> Array:
    """The expected pieces, longest first, of the total variance broken at random places."""
    size = len(spectrum.values)
    pieces: Array = np.cumsum(1 / np.arange(size, 0, -1))[::-1] / size
    return pieces * float(spectrum.variances.sum())


def parallel(spectrum: Spectrum) -> Array:
    """Horn's parallel analysis: the 95th percentiles for independent columns like these."""
    bars = chance_eigenvalues(spectrum.variances, round(spectrum.freedom), spectrum.rows)
    # Unequal weights can leave more eigenvalues than degrees of freedom.
    return np.pad(bars, (0, len(spectrum.values) - len(bars)), "edge")


def gavish_donoho(spectrum: Spectrum) -> Array:
    """The optimal hard threshold for white noise of unknown level (Gavish and Donoho, 2014)."""
    short, long = sorted([spectrum.freedom, int(np.count_nonzero(spectrum.variances))])
    ratio = short / long
    squared = 2 * (ratio + 1) + 8 * ratio / (ratio + 1 + np.sqrt(ratio**2 + 14 * ratio + 1))
    noise = np.median(np.sqrt(spectrum.values)) ** 2 / marchenko_pastur_median(ratio)
    return np.full(len(spectrum.values), squared * noise)


def marchenko_pastur_median(ratio: float) -> float:
    """The median eigenvalue of unit noise. As a function of the angle, the density is smooth."""
    edges = np.linspace(0, np.pi, 4097)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = np.cumsum(np.sin(middles) ** 2 / (1 + ratio - 2 * np.sqrt(ratio) * np.cos(middles)))
    angle = np.interp(mass[-1] / 2, mass, edges[1:])
    return float(1 + ratio - 2 * np.sqrt(ratio) * np.cos(angle))


BARS: dict[str, Callable[[Spectrum], Array]] = {
    "kaiser": kaiser,
    "broken-stick": broken_stick,
    "parallel": parallel,
    "gavish-donoho": gavish_donoho,
}


def minka(values: Array, columns: Columns) -> int:
    """The rank with the most evidence under probabilistic PCA (Minka, 2000, equation 30)."""
    from scipy.special import gammaln

    n, d = columns.effective_rows, len(columns.mean)
    if columns.n_rows < d:
        raise refusal("n_components", "mle", "is only supported if n_samples >= n_features")
    # Beyond the last real eigenvalue the evidence is unbounded, so the search ends there.
    floor = 1e-15 * values[0]
    best, most = -np.inf, 1
    frames = separations = 0.0
    for k in range(1, min(d - 1, int((values > floor).sum())) + 1):
        kept, last, noise = values[:k], values[k - 1], max(values[k:].mean(), floor)
        frames += gammaln((d - k + 1) / 2) - np.log(np.pi) * (d - k + 1) / 2 - np.log(2)
        parameters = d * k - k * (k + 1) / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            separations += np.log(last - values[k:]).sum() + np.log(1 / last - 1 / kept[:-1]).sum()
            curvature = separations + (d - k) * np.log(1 / noise - 1 / kept).sum()
        likelihood = -n / 2 * (np.log(kept).sum() + (d - k) * np.log(noise))
        volume = (parameters + k) / 2 * (np.log(2 * np.pi) - np.log(n)) - curvature / 2
        if np.inf > (evidence := frames + likelihood + volume) > best:
            best, most = evidence, k
    return most


def count_by(name: str, values: Array, columns: Columns, source: Source | None = None) -> int:
    """How many of a solver's eigenvalues pass a rule, which may be none."""
    centred = np.array_equal(columns.offset, columns.mean)
    rows = columns.n_rows, columns.effective_rows
    spectrum = Spectrum.of(values, columns.variances, *rows, centred)._replace(rows=source)
    return spectrum.count_over(spectrum.bars(name))


def rule_named(name: str, source: Source | None = None) -> Rule:
    """The rule as a fit applies it: where it finds only noise, the first component stays."""
    if name == "mle":
        return minka
    return lambda values, columns: max(count_by(name, values, columns, source), 1)
