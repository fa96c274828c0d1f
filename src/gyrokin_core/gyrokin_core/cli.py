"""The shell of a command: one module a verb, and errors as one line."""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Sequence
from types import ModuleType

from gyrokin_core.errors import GyrokinError
from gyrokin_core.jit import announce_compiling

FAILED = 1
INTERRUPTED = 130


def run_verbs(
    program: str, description: str, verbs: Sequence[ModuleType], argv: Sequence[str] | None = None
) -> int:
    """Run the verb that the command line names, and return the exit status.

    A verb is a module named for it. Its docstring is its help, `add_arguments(parser)` declares
    its arguments, and `run(arguments)` does the work and may return an exit status.
    """
    parser = argparse.ArgumentParser(prog=program, description=description)
    subparsers = parser.add_subparsers(required=True, metavar="VERB")
    for verb in verbs:
        about = verb.__doc__ or ""
        subparser = subparsers.add_parser(
            verb.__name__.rpartition(".")[2], help=about.partition("\n")[0], description=about
        )
        verb.add_arguments(subparser)
        subparser.set_defaults(run=verb.run)
    arguments = parser.parse_args(argv)
    return report_errors(program, lambda: arguments.run(arguments))


def report_errors(program: str, job: Callable[[], int | None]) -> int:
    """Run a job and return its exit status. Ctrl-C and SIGTERM unwind it, so that it cleans up."""

    def say(message: object) -> None:
        print(f"{program}: {message}", file=sys.stderr)

    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with announce_compiling(say):
            return job() or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (GyrokinError, OSError) as error:
        say(f"error: {error}")
        return FAILED
    finally:
        signal.signal(signal.SIGTERM, previous)
