"""Training recipes: short compositions of features, an estimator and validation."""

from app.methods.recipes.auto import WRITE_UPS, Auto
from app.methods.recipes.boosting import Boosting
from app.methods.recipes.recipe import Recipe

RECIPES: tuple[type[Recipe], ...] = (Auto, Boosting, *WRITE_UPS.values())
DEFAULT_RECIPE = "auto"
