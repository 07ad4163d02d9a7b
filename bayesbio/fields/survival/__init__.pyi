from .regression import model as model
from .summaries import curves as curves
from .summaries import kaplan_meier as kaplan_meier
from .summaries import plot as plot
from .summaries import summary as summary
from .summaries import summary_draws as summary_draws
from .times import SurvivalModel as SurvivalModel
