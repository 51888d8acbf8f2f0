"""What can be done to the rows before they are scaled. Each import here is a line of the table."""

from prinax.core.plugin import table_of
from prinax.steps.changes import Diff as Diff
from prinax.steps.lags import Lags as Lags
from prinax.steps.log import Log as Log
from prinax.steps.msc import MSC as MSC
from prinax.steps.norms import L2 as L2
from prinax.steps.norms import SNV as SNV
from prinax.steps.step import Step as Step
from prinax.steps.top_variance import TopVariance as TopVariance

STEPS = table_of(Step, globals())
