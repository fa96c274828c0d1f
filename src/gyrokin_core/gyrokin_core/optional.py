"""Late imports of the packages that apt does not offer beside ROS."""

import importlib
import os
from types import ModuleType

from gyrokin_core.errors import MissingDependencyError

_VENDORED = {"charset-normalizer", "mcap", "numba", "pyulog", "rosbags", "ruamel", "viser"}


def how_to_add(package: str) -> str:
    """A sentence that tells the user how to get a missing package."""
    if not os.environ.get("ROS_DISTRO"):
        return f"Add it with: python3 -m pip install {package}"
    if package in _VENDORED:
        return "To add it, run `rosdep install` and `colcon build` again, with a network."
    return f"Add it with: sudo apt install python3-{package}"


def require(module: str, purpose: str) -> ModuleType:
    """Import a module, or say what `purpose` needs and how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        raise MissingDependencyError(
            f"{purpose} needs {package} ({error}). {how_to_add(package)}"
        ) from error
