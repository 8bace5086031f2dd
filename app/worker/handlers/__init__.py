"""One handler per kind of job."""

from typing import Any

from app.worker.handlers.blend import BLEND
from app.worker.handlers.handler import Handler
from app.worker.handlers.probes import PROBES

HANDLERS: dict[str, Handler[Any]] = {"probes": PROBES, "blend": BLEND}
