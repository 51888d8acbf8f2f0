"""What each route costs, in seconds on two current cores. Only the ratios matter."""

from typing import NamedTuple

from prinax.core import Source
from prinax.solvers.forecast import expected_steps
from prinax.solvers.lanczos import basis_limit


class Route(NamedTuple):
    name: str
    wide: bool  # it works on the n × n side


COVARIANCE, GRAM = Route("covariance", False), Route("gram", True)
LANCZOS, WIDE_LANCZOS = Route("lanczos", False), Route("lanczos", True)


class Costs:
    """`variables` is the source transposed, or None where it would have to be gathered first."""

    def __init__(
        self, source: Source, n_rows: int, variables: Source | None, tolerance: float
    ) -> None:
        self._source, self._n_rows, self._variables = source, n_rows, variables
        self._tolerance = tolerance
        self._stored = n_rows * source.width * (source.density or 1)
        self._unit = (0.55 if source.narrow else 1) / source.speedup
        self._read = self._stored * source.read_cost + source.latency
        # Where reading outweighs multiplying, a wider block saves passes for nothing.
        self.block_width = 8 if source.local else 32 if source.speedup > 1 else 16

    def _size(self, route: Route) -> int:
        return self._n_rows if route.wide else self._source.width

    def memory(self, route: Route, count: int) -> float:
        """In bytes, beyond the data."""
        size = self._size(route)
        if route.name == "lanczos":
            return (
                8
                * size
                * (2 * min(size, basis_limit(count, self.block_width)) + 8 * self.block_width)
            )
        gathered = route.wide and self._variables is None
        return 32 * size**2 + gathered * 16 * self._n_rows * self._source.width

    def seconds(self, route: Route, count: int) -> float:
        if route.name != "lanczos":
            return self.after_statistics(route, count) + route.wide * self._statistics()
        steps = expected_steps(count, self.block_width, self._tolerance)
        return self._statistics() + steps * self.step(route, count) + self._components(route, count)

    def after_statistics(self, route: Route, count: int) -> float:
        """A direct route, once the columns have been measured."""
        size = self._size(route)
        length = self._n_rows * self._source.width / size
        products = length * size * (size * 4.6e-12 + 6e-10) * self._unit
        if (density := self._source.density) is not None:
            sparse = self._stored * (density * size * 2.5e-9 + 1e-8) + size**2 * 2e-8
            products = min(products + length * size * 5e-10, sparse)
        eigen = size**2 * (size * 1.3e-11 + min(count, size / 4) * 1e-10 + 3e-8)
        return self._read + products + eigen + self._components(route, count)

    def step(self, route: Route, count: int) -> float:
        """One step of Lanczos: a pass, and the upkeep of the basis."""
        side = self._variables if route.wide and self._variables else self._source
        size, panels = self._size(route), self.block_width / 8
        if side.density is None:
            rate = (2.8e-10 if side.compiled else 7e-10) * self._unit
        else:
            rate = 1e-9 * self._unit if side.compiled else 3e-9
            rate += (1e-8 if side.compiled else 3e-8) / max(side.density * size, 1e-3)  # a row
        vectors = min(size, basis_limit(count, self.block_width), 8 * count + 32) / 1.5
        upkeep = size * panels * (vectors * 5e-10 + 1.2e-7) + vectors**2 * 8e-8 + 4e-4
        return self._read + self._stored * rate * (panels if side.speedup == 1 else 1) + upkeep

    def _statistics(self) -> float:
        rate = 3e-10 if self._source.compiled else 1e-9
        return self._read + self._stored * rate / self._source.speedup

    def _components(self, route: Route, count: int) -> float:
        """On the wide side they take a pass of their own, and sparse rows must become columns."""
        if not route.wide:
            return 0
        if self._source.density is None:
            product = self._stored * (4e-10 + count * 1.2e-11) * self._unit
        else:
            product = self._stored * (6e-9 + count * 1e-10)
        return self._read + product + self._source.width * count * 5e-9
