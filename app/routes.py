"""Every feature's routes under `/v1`, in the order in which the API's description lists them."""

from app.competitions.routes import router as competitions
from app.datasets.routes import router as tables
from app.hosting.routes import router as hosting
from app.jobs.routes import router as jobs
from app.ledger.routes import router as submissions
from app.probing.learning_routes import router as learning
from app.probing.routes import router as probing
from app.scores.routes import router as scores
from app.teams.routes import router as teams
from app.training.routes import router as training

ROUTERS = [
    competitions,
    tables,
    probing,
    scores,
    submissions,
    learning,
    training,
    teams,
    hosting,
    jobs,
]
