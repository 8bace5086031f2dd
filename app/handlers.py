"""Every feature's job handlers, by the name of their kind."""

from typing import Any

from app.jobs.handler import Handler
from app.probing.jobs import (
    adjustment,
    blend,
    feature_probes,
    fixed_probes,
    forecasts,
    planned_probes,
    rehearsal,
)
from app.training.cache_keys import code_key
from app.training.jobs import ensemble, event_features, models

_ALL: tuple[Handler[Any, Any, Any, Any], ...] = (
    feature_probes.HANDLER,
    planned_probes.HANDLER,
    *fixed_probes.HANDLERS,
    blend.HANDLER,
    *forecasts.HANDLERS,
    adjustment.HANDLER,
    *rehearsal.HANDLERS,
    ensemble.HANDLER,
    *models.HANDLERS,
    event_features.HANDLER,
)
HANDLERS = {handler.kind.name: handler for handler in _ALL}

# Jobs fork from a process that has imported this, and each would otherwise read all the sources.
code_key()
code_key("features/events")
