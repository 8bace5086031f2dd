"""Blend methods. Each is a class whose fields are its options."""

from app.methods.probing.blends.calibrated import Calibrated
from app.methods.probing.blends.method import BlendMethod
from app.methods.probing.blends.posterior import PosteriorBlend
from app.methods.probing.blends.published import Cap, Curve50, Curve50Late, Curve300, Raw

BLEND_METHODS: tuple[type[BlendMethod], ...] = (
    PosteriorBlend,
    Calibrated,
    Raw,
    Cap,
    Curve300,
    Curve50,
    Curve50Late,
)
DEFAULT_BLEND = "posterior"
