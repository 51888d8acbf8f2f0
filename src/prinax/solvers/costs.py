"""What each route costs, in seconds on two current cores. Only the ratios matter."""

from typing import NamedTuple

from prinax.solvers.eigen import iterates
from prinax.solvers.forecast import expected_steps
from prinax.solvers.lanczos import basis_limit

# For each stored value: a pair is (in NumPy or SciPy, in a kernel), and STEP is of eight vectors.
STATISTICS, DENSE_STEP, SPARSE_STEP = (1e-9, 3e-10), (7e-10, 2.8e-10), (3e-9, 1e-9)
DENSE_VISIT, SPARSE_VISIT, DENSIFY, THIN_VISIT, TRANSPOSE = 6e-10, 1e-8, 5e-10, 4e-10, 6e-9
# For each multiplication, and float32's share of that.
DENSE_GRAM, SPARSE_GRAM, DENSE_THIN, SPARSE_THIN, NARROW = 4.6e-12, 2.5e-9, 1.2e-11, 1e-10, 0.55
# For each entry of the matrix: times its size, times the eigenvectors wanted, and once.
TRIDIAGONAL, EIGENVECTOR, EIGEN_ENTRY, SPARSE_ENTRY = 1.3e-11, 1e-10, 3e-8, 2e-8
# A step's upkeep: a weight of the basis, a weight of the block, an entry of H, and the calls.
BASIS_WEIGHT, BLOCK_WEIGHT, RITZ_ENTRY, STEP_CALLS = 5e-10, 1.2e-7, 8e-8, 4e-4
PACK, PACKED_GRAM = 4e-10, 1.5e-12  # in integers: each value, and each multiplication
SENT_ENTRY = 1e-7  # each chunk of a cluster sends its own matrix
FORMED_ENTRY, ITERATED_ENTRY = 8e-9, 6e-10  # each entry: to form it, and in a step of Lanczos on it
SPARSE_ROW, COMPONENT_WEIGHT = (3e-8, 1e-8), 5e-9


class Route(NamedTuple):
    name: str
    wide: bool  # it works on the n × n side


COVARIANCE, GRAM = Route("covariance", False), Route("gram", True)
LANCZOS, WIDE_LANCZOS = Route("lanczos", False), Route("lanczos", True)


class Workload(NamedTuple):
    """All that the choice of a route depends on. Fields named like a source's are those."""

    n_rows: int
    width: int
    wanted: int  # the likely number of components
    tolerance: float = 1e-8
    all_values: bool = False  # every eigenvalue is needed
    by_column: bool = True  # the variables can be read as rows without gathering them
    columns_compiled: bool = False  # and then run on the kernels
    narrow: bool = False
    density: float | None = None
    compiled: bool = False
    local: bool = True
    remote: bool = False
    read_cost: float = 0.0
    latency: float = 0.0
    speedup: float = 1.0
    packed: bool = False  # the matrix can be formed in integers
    columns_packed: bool = False
    steps: float = 0.0  # that Lanczos needs in all, once it has seen something of the spectrum

    @property
    def block_width(self) -> int:
        """Where reading outweighs multiplying, a wider block saves passes for nothing."""
        return 8 if self.local else 32 if self.speedup > 1 else 16

    def memory(self, route: Route) -> float:
        """In bytes, beyond the data."""
        size, block = self._size(route), self.block_width
        if route.name == "lanczos":
            return 8 * size * (2 * min(size, basis_limit(self.wanted, block)) + 8 * block)
        return 32 * size**2 + (route.wide and not self.by_column) * 16 * self.n_rows * self.width

    def seconds(self, route: Route) -> float:
        if route.wide and not self.by_column:  # The rows are gathered, and so read only once.
            return self._pass(0) + self._replace(by_column=True, read_cost=0).seconds(route)
        statistics = self._pass(STATISTICS[self.compiled] / self.speedup)
        if route.name != "lanczos":
            return self.after_statistics(route) + route.wide * statistics
        steps = expected_steps(self.wanted, self.block_width, self.tolerance)
        return statistics + steps * self.step(route) + self._components(route)

    def after_statistics(self, route: Route) -> float:
        """A direct route, once the columns have been measured."""
        size, cells = self._size(route), self.n_rows * self.width
        products = cells * self._arithmetic(size * DENSE_GRAM + DENSE_VISIT)
        if self.columns_packed if route.wide else self.packed:
            products = cells * (size * PACKED_GRAM + PACK)
        if self.density is not None:
            sparse = cells * self.density * (self.density * size * SPARSE_GRAM + SPARSE_VISIT)
            products = min(products + cells * DENSIFY, sparse + size**2 * SPARSE_ENTRY)
        eigen = size * TRIDIAGONAL + min(self.wanted, size / 4) * EIGENVECTOR + EIGEN_ENTRY
        if iterates(size, self.wanted) and not self.all_values:
            steps = max(expected_steps(self.wanted, 8, 0), self.steps)
            eigen = FORMED_ENTRY + steps * ITERATED_ENTRY
        entries = size**2 * (eigen + self.remote * SENT_ENTRY)
        return self._pass(0) + products + entries + self._components(route)

    def step(self, route: Route) -> float:
        """One step of Lanczos: a pass, and the upkeep of the basis."""
        compiled = self.columns_compiled if route.wide else self.compiled
        size, panels = self._size(route), self.block_width / 8
        if self.density is None:
            rate = self._arithmetic(DENSE_STEP[compiled])
        else:
            rate = self._arithmetic(SPARSE_STEP[1]) if compiled else SPARSE_STEP[0]
            rate += SPARSE_ROW[compiled] / max(self.density * size, 1e-3)
        vectors = min(size, basis_limit(self.wanted, self.block_width), 8 * self.wanted + 32) / 1.5
        upkeep = size * panels * (vectors * BASIS_WEIGHT + BLOCK_WEIGHT) + vectors**2 * RITZ_ENTRY
        return self._pass(rate * (panels if self.speedup == 1 else 1)) + upkeep + STEP_CALLS

    def _size(self, route: Route) -> int:
        return self.n_rows if route.wide else self.width

    def _arithmetic(self, seconds: float) -> float:
        return seconds * (NARROW if self.narrow else 1) / self.speedup

    def _pass(self, rate: float) -> float:
        stored = self.n_rows * self.width * (self.density or 1)
        return stored * (self.read_cost + rate) + self.latency

    def _components(self, route: Route) -> float:
        """On the wide side they take a pass of their own, and sparse rows must become columns."""
        dense = self._arithmetic(THIN_VISIT + self.wanted * DENSE_THIN)
        rate = dense if self.density is None else TRANSPOSE + self.wanted * SPARSE_THIN
        return route.wide * (self._pass(rate) + self.width * self.wanted * COMPONENT_WEIGHT)
