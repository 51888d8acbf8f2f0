"""What can be done to the rows before they are scaled. Each import here is a line of the table."""

from prinax.core.plugin import table_of
from prinax.steps.categories import Categories as Categories
from prinax.steps.changes import Diff as Diff
from prinax.steps.clr import CLR as CLR
from prinax.steps.lags import Lags as Lags
from prinax.steps.library_size import LibrarySize as LibrarySize
from prinax.steps.log import Log as Log
from prinax.steps.msc import MSC as MSC
from prinax.steps.norms import L2 as L2
from prinax.steps.norms import SNV as SNV
from prinax.steps.remove_effect import RemoveEffect as RemoveEffect
from prinax.steps.savitzky_golay import SavitzkyGolay as SavitzkyGolay
from prinax.steps.step import Step as Step
from prinax.steps.top_variance import TopVariance as TopVariance

STEPS = table_of(Step, globals())
