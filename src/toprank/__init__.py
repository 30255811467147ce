"""Exact top-k selection and classifier evaluation at memory speed."""

from toprank._accuracy import label_ranks, top_k_accuracy
from toprank._build_info import __version__, build_info
from toprank._compare import Comparison, compare
from toprank._evaluation.calibration import Bin, Calibration
from toprank._evaluation.evaluator import Evaluator, evaluate, evaluate_predictions
from toprank._evaluation.outcomes import Averages, PerClass
from toprank._evaluation.report import Confused, NearMiss, Report, WorstClass
from toprank._inputs.errors import Option, OptionError, RowError
from toprank._multilabel.evaluator import MultilabelEvaluator, evaluate_multilabel
from toprank._multilabel.report import MultilabelReport
from toprank._running import RunningTopK
from toprank._selection import TopK, top_k

__all__ = [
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
    "Report",
    "RowError",
    "RunningTopK",
    "TopK",
    "WorstClass",
    "__version__",
    "build_info",
    "compare",
    "evaluate",
    "evaluate_multilabel",
    "evaluate_predictions",
    "label_ranks",
    "top_k",
    "top_k_accuracy",
]
