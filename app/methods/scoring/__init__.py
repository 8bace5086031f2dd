"""Metrics, and the rules by which a board shows them."""

from app.methods.scoring.accuracy import ACCURACY
from app.methods.scoring.auc import AUC
from app.methods.scoring.log_loss import LOG_LOSS
from app.methods.scoring.metric import Metric
from app.methods.scoring.regression import MAE, RMSE

METRICS: dict[str, Metric] = {
    metric.name: metric for metric in (AUC, LOG_LOSS, ACCURACY, RMSE, MAE)
}
