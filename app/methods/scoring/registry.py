"""Every metric by its name: those built in, and those that a host has installed."""

import logging
from collections.abc import Iterator
from importlib.metadata import entry_points

from app.methods.scoring.absolute_errors import Mae, MedianAe, Pinball
from app.methods.scoring.accuracy import Accuracy, BalancedAccuracy
from app.methods.scoring.agreement import Kappa, Mcc, QuadraticKappa
from app.methods.scoring.auc import Auc, Gini
from app.methods.scoring.average_precision import AveragePrecision
from app.methods.scoring.brier import Brier
from app.methods.scoring.correlation import Pearson, Spearman
from app.methods.scoring.custom import Custom
from app.methods.scoring.f_scores import F1, F1Macro, F1Micro
from app.methods.scoring.log_loss import LogLoss
from app.methods.scoring.map_at_k import MapAtK
from app.methods.scoring.metric import Metric
from app.methods.scoring.percentage_errors import Mape, Rmspe, Smape
from app.methods.scoring.squared_errors import R2, Mse, Rmse, Rmsle

logger = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "leadline.metrics"
BUILT_IN: tuple[type[Metric], ...] = (
    *(Auc, Gini, AveragePrecision, LogLoss, Brier),
    *(Accuracy, BalancedAccuracy, F1, F1Macro, F1Micro, Mcc, Kappa, QuadraticKappa, MapAtK),
    *(Rmse, Mse, Rmsle, R2, Mae, MedianAe, Pinball, Mape, Smape, Rmspe, Pearson, Spearman),
    Custom,
)


def _installed() -> Iterator[type[Metric]]:
    """The metrics of packages on this server. A broken one must not keep the service down."""
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            metric = entry.load()
            if not issubclass(metric, Metric) or metric.name in {each.name for each in BUILT_IN}:
                raise TypeError("it must be a subclass of Metric, with a name of its own")
        except Exception as error:
            logger.error("The metric %s cannot be loaded: %s", entry.value, error)
        else:
            yield metric


METRICS: dict[str, type[Metric]] = {metric.name: metric for metric in (*BUILT_IN, *_installed())}
