"""Each metric as scikit-learn, SciPy or its plain definition has it, and rows to try it on."""

from functools import partial

import numpy as np
from scipy import stats
from sklearn import metrics

from app.methods.scoring.registry import METRICS


def _average_precision_at_k(truth, predictions, k=3):
    total = 0.0
    for relevant, ranked in zip(truth.reshape(len(truth), -1), predictions, strict=True):
        wanted, found, precisions = {label for label in relevant if label >= 0}, set(), 0.0
        for place, label in enumerate(ranked[:k], 1):
            if label in wanted - found:
                found.add(label)
                precisions += len(found) / place
        total += precisions / min(len(wanted), k)
    return total / len(truth)


def _of_probabilities(score):
    def scored(truth, predictions):
        classes = predictions.shape[1] if predictions.ndim == 2 else 2
        return score(truth, predictions, labels=np.arange(classes))

    return scored


def _f_score(average):
    def scored(truth, predictions, beta=1):
        return metrics.fbeta_score(truth, predictions, beta=beta, average=average, zero_division=0)

    return scored


def _quadratic_kappa(truth, predictions):
    grades = np.arange(min(truth.min(), predictions.min()), max(truth.max(), predictions.max()) + 1)
    return metrics.cohen_kappa_score(truth, predictions, labels=grades, weights="quadratic")


def _smape(truth, predictions):
    sizes = (np.abs(truth) + np.abs(predictions)) / 2
    return 100 * (np.abs(truth - predictions)[sizes > 0] / sizes[sizes > 0]).sum() / len(truth)


def _pinball(truth, predictions, quantile=0.5):
    return metrics.mean_pinball_loss(truth, predictions, alpha=quantile)


REFERENCES = {
    "auc": metrics.roc_auc_score,
    "gini": lambda *rows: 2 * metrics.roc_auc_score(*rows) - 1,
    "average_precision": metrics.average_precision_score,
    "log_loss": _of_probabilities(metrics.log_loss),
    "brier": _of_probabilities(metrics.brier_score_loss),
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1": _f_score("binary"),
    "f1_macro": _f_score("macro"),
    "f1_micro": _f_score("micro"),
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
    "quadratic_kappa": _quadratic_kappa,
    "map_at_k": _average_precision_at_k,
    "rmse": metrics.root_mean_squared_error,
    "mse": metrics.mean_squared_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "r2": metrics.r2_score,
    "mae": metrics.mean_absolute_error,
    "median_ae": metrics.median_absolute_error,
    "pinball": _pinball,
    "mape": metrics.mean_absolute_percentage_error,
    "smape": _smape,
    "rmspe": lambda truth, predictions: np.sqrt(np.mean((1 - predictions / truth) ** 2)),
    "pearson": lambda *rows: stats.pearsonr(*rows).statistic,
    "spearman": lambda *rows: stats.spearmanr(*rows).statistic,
}
COMPUTED = [name for name, metric in METRICS.items() if metric.is_computable]


def reference_of(metric):
    return partial(REFERENCES[metric.name], **metric.options.model_dump())


def usual_classes(metric):
    return 0 if metric.task_type == "regression" else 2 if metric.needs_two_classes else 5


def draw_truth(classes, rows, random):
    """Classes of unequal sizes, or positive values with a long tail and with ties."""
    if not classes:
        return np.exp(random.normal(1, 0.8, rows)).round(1) + 0.1
    shares = 0.5 ** np.arange(classes)
    return random.choice(classes, rows, p=shares / shares.sum()).astype(float)


def draw_predictions(metric, truth, classes, random, skill=1.0):
    """As `Metric.score` takes them. More skill scores better."""
    if not classes:
        return (truth * np.exp(random.normal(0, 0.7 / skill, len(truth)))).round(1)
    right = np.equal.outer(truth, np.arange(classes))
    odds = np.exp(np.round(skill * right + random.normal(size=right.shape), 1))
    outputs = odds / odds.sum(axis=1, keepdims=True)
    if metric.task_type == "probabilities" and classes == 2:
        return outputs[:, 1]
    return metric.usual_rule.decide(outputs)
