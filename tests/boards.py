"""Boards to play without a service, and a competition that is nonlinear and drifts."""

from app.methods.probing.rehearsal import BoardRules
from app.methods.scoring.registry import METRICS
from app.methods.task import Task


def board_rules(metric, rounding="round", classes=2, targets=1, decimals=4):
    scoring = METRICS[metric]()
    task = Task(scoring, 0 if scoring.task_type == "regression" else classes)
    return BoardRules([task] * targets, decimals, rounding)
