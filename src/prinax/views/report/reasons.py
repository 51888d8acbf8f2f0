"""Why a row is unusual: the values to blame, and what each is compared with."""

from functools import cached_property

import numpy as np

from prinax.core import Array
from prinax.model import Model
from prinax.views.plots.overview import Overview
from prinax.views.report.units import Wording

CLEAR = 3  # standard errors, from which a second column is worth naming


class Reasons:
    """Sentences on flagged rows. A gap is NaN, and has no part in any."""

    def __init__(self, overview: Overview) -> None:
        assert overview.screen is not None
        self.units, (self.model, self.limits) = Wording(overview.model), overview.screen
        found = self.model.decomposition
        left = max(self.model.n_features - int(found.live.sum()), 1)
        self.noise = max(found.residual_variance / left, 1e-12 * found.total_variance)
        strengths = np.sqrt(np.maximum(found.eigenvalues - self.noise, 0))
        self.factors = found.components.T * strengths

    def of(self, values: Array, t2: float, q: float) -> str:
        t2, q = t2 / (self.limits.t2 or np.inf), q / (self.limits.q or np.inf)
        what = "is extreme" if t2 > q else "breaks the usual pattern"
        verdict = f"{what} ({max(t2, q):,.{1 if max(t2, q) >= 1.05 else 2}f} times the limit)"
        # A row can be extreme on a weak component without any extreme value.
        if causes := (t2 > q and self._extremes(values)) or self._misfits(values):
            return f"{verdict}: {'; and '.join(causes)}."
        return f"{verdict}, by a little in each of several columns."

    def _extremes(self, values: Array) -> list[str]:
        model = self.units.model
        sizes = np.abs(deviations(model, values))
        order = np.argsort(-sizes, kind="stable")[:2]
        named = [at for at in order if sizes[at] >= max(2, 0.6 * sizes[order[0]])]
        words = f"against {self.units.usual} of"
        return [self.units.against(at, values[at], words, model.mean[at]) for at in named]

    def _misfits(self, values: Array) -> list[str]:
        """One wild value would make the others look wrong too, so each is taken out in turn."""
        model, known = self.model, ~np.isnan(values)
        z = np.nan_to_num((values - model.offset) / model.scale)
        named: list[int] = []
        least = 2.0
        while len(named) < 2 and known.sum() > 1:
            surprises = np.abs(self._residuals(z, known)[1])
            if surprises.max() < least:
                break
            named.append(int(surprises.argmax()))
            known[named[-1]], least = False, max(CLEAR, 0.5 * surprises.max())
        causes = []
        for at in named:
            residual = self._residuals(z, known | (np.arange(len(z)) == at))[0][at]
            words = "where the rest of the row suggests about"
            causes.append(
                self.units.against(at, values[at], words, values[at] - residual * model.scale[at])
            )
        return causes

    @cached_property
    def _products(self) -> Array:
        return np.asarray(self.factors.T @ self.factors + self.noise * np.eye(len(self.factors.T)))

    def _residuals(self, z: Array, known: Array) -> tuple[Array, Array]:
        """Each known value less what the other known ones predict, and that in standard errors.

        The prediction is the conditional mean under probabilistic PCA, which trusts a weak
        relation less than a projection on the components would.
        """
        factors, lacking = self.factors * known[:, None], self.factors[~known]
        mixed = factors @ np.linalg.pinv(self._products - lacking.T @ lacking, hermitian=True)
        outside = np.maximum(1 - np.einsum("ij,ij->i", mixed, factors), 1e-15)
        residuals = (z - mixed @ (z @ factors)) * known / outside
        return residuals, residuals * np.sqrt(outside / self.noise)


def deviations(model: Model, values: Array) -> Array:
    """From the mean, in standard deviations; 0 for a gap."""
    spreads = np.where(model.std > 0, model.std, np.inf)
    return np.asarray(np.nan_to_num((values - model.mean) / spreads))
