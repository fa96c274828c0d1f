"""Programs that a test starts, watches and is sure to end."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from ament_index_python import get_package_prefix


def installed(package, executable=None):
    """The executable that `ros2 run` would start; by default the package's node."""
    return Path(get_package_prefix(package), "lib", package, executable or f"{package}_node")


def read_only(*folders):
    """Words that run the command after them with these folders read-only; none if that is barred.

    Permissions would not bind root, so the command sees the folders through mounts of its own.
    """
    names = (shlex.quote(str(folder)) for folder in folders)
    steps = [f"mount --bind -o ro {name} {name} && ! test -w {name}" for name in names]
    script = " && ".join([*steps, 'exec "$@"'])
    words = ["unshare", "--mount", "--map-root-user", "sh", "-c", script, "sh"]
    return words if shutil.which("unshare") and subprocess.call([*words, "true"]) == 0 else []


class Process:
    """A program in a process group of its own, with all that it prints in `output`."""

    def __init__(self, command, env=None, cwd=None):
        self.command = [str(word) for word in command]
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "output")
        with self._log.open("wb") as log:
            self.popen = subprocess.Popen(
                self.command,
                env={**os.environ, "PYTHONUNBUFFERED": "1", **(env or {})},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self.pid = self.popen.pid

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    @property
    def running(self):
        return self.popen.poll() is None

    def wait(self, timeout=60):
        """The exit status."""
        return self.popen.wait(timeout)

    def stop(self, number=signal.SIGINT):
        """Send a signal, and return the exit status."""
        self.popen.send_signal(number)
        return self.wait(30)

    def close(self):
        """End it and its children, politely first, and return what it printed."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.stop()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.popen.wait()
        output = self.output
        self._folder.cleanup()
        return output
