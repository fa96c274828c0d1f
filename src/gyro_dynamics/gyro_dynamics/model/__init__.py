"""The body that is simulated: a toy from its parts, or any top from its inertias."""

from gyro_dynamics.model.base import GRAVITY, MAX_RATE, Friction, Model
from gyro_dynamics.model.files import load_model, model_from, values_of
from gyro_dynamics.model.parts import Gyroscope
from gyro_dynamics.model.top import Top

__all__ = [
    "GRAVITY",
    "MAX_RATE",
    "Friction",
    "Gyroscope",
    "Model",
    "Top",
    "load_model",
    "model_from",
    "values_of",
]
