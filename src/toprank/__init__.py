"""Exact top-k selection and classifier evaluation at memory speed."""

from toprank._api.build_info import __version__, build_info
from toprank._api.compare import compare
from toprank._api.evaluator import Evaluator, evaluate, evaluate_predictions
from toprank._api.multilabel import MultilabelEvaluator, evaluate_multilabel
from toprank._api.propensity import inverse_propensity
from toprank._api.ranking import RankingEvaluator, evaluate_ranking
from toprank._api.ranks import label_ranks, top_k_accuracy
from toprank._api.row_metrics import row_metrics
from toprank._api.running import RunningTopK
from toprank._api.saving import load
from toprank._api.selection import TopK, top_k
from toprank._inputs.errors import Option, OptionError, RowError
from toprank._metrics.calibration import Bin, Calibration
from toprank._metrics.outcomes import Averages, PerClass
from toprank._reports.comparison import Comparison
from toprank._reports.multilabel import MultilabelReport
from toprank._reports.ranking import PerLabel, PerRow, RankingReport
from toprank._reports.row_metrics import RowMetrics
from toprank._reports.single_label import AtK, Confused, NearMiss, Report, WorstClass
from toprank._sources.product import Product

__all__ = [
    "AtK",
    "Averages",
    "Bin",
    "Calibration",
    "Comparison",
    "Confused",
    "Evaluator",
    "MultilabelEvaluator",
    "MultilabelReport",
    "NearMiss",
    "Option",
    "OptionError",
    "PerClass",
    "PerLabel",
    "PerRow",
    "Product",
    "RankingEvaluator",
    "RankingReport",
    "Report",
    "RowError",
    "RowMetrics",
    "RunningTopK",
    "TopK",
    "WorstClass",
    "__version__",
    "build_info",
    "compare",
    "evaluate",
    "evaluate_multilabel",
    "evaluate_predictions",
    "evaluate_ranking",
    "inverse_propensity",
    "label_ranks",
    "load",
    "row_metrics",
    "top_k",
    "top_k_accuracy",
]
