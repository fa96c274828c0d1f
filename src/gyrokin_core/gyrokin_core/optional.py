"""Late imports of packages that only some jobs need."""

import importlib
import os
from types import ModuleType

from gyrokin_core.errors import MissingDependencyError


def how_to_add() -> str:
    """A sentence that tells the user how to get a missing package. All of them are declared."""
    if os.environ.get("ROS_DISTRO"):
        return "To add it, run `rosdep install` and `colcon build` again, with a network."
    return "To add it, run `pip install .` in Gyrokin's folder again."


def require(module: str, purpose: str) -> ModuleType:
    """Import a module, or say what `purpose` needs and how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        raise MissingDependencyError(
            f"{purpose} needs {package} ({error}). {how_to_add()}"
        ) from error
