"""Late imports of the packages that apt does not offer beside ROS."""

import importlib
from types import ModuleType

from gyrokin_core.errors import MissingDependencyError


def install_command(package: str) -> str:
    """The command that adds a package without replacing the NumPy that ROS was built against."""
    import numpy

    return (
        "python3 -m pip install --user --break-system-packages "
        f"{package} numpy=={numpy.__version__}"
    )


def require(module: str, purpose: str) -> ModuleType:
    """Import a module, or say what `purpose` needs and how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        raise MissingDependencyError(
            f"{purpose} needs {package} ({error}). Add it with: {install_command(package)}"
        ) from error
