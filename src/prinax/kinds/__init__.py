"""The kinds of PCA. Each import here is a line of the table."""

from prinax.core.plugin import table_of
from prinax.kinds.classical import Classical as Classical
from prinax.kinds.kernel.kind import Kernel as Kernel
from prinax.kinds.kind import Kind as Kind
from prinax.kinds.robust import Robust as Robust
from prinax.kinds.sparse import Sparse as Sparse

KINDS = table_of(Kind, globals())
