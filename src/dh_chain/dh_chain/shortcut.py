"""One goal in one compiled call: what makes `Chain.ik` fast."""

from numpy.typing import ArrayLike

from dh_chain.goals import Goal, Mode
from dh_chain.inverse import MOST_ITERATIONS, TOLERANCE_RANGE, search_iterations
from dh_chain.kernels.solve import reach
from dh_chain.solution import Reason, Solution
from dh_chain.tree import Tree
from dh_chain.workspace import Workspace

_SOLVED = Reason.SOLVED
_LEAST_TOLERANCE, _MOST_TOLERANCE = TOLERANCE_RANGE
_new_tuple = tuple.__new__  # A third of the cost of calling Solution.


class Shortcut:
    """A workspace kept for one link and mode, by one thread."""

    def __init__(self, tree: Tree, link: str, mode: Mode) -> None:
        goal = Goal(link=link, mode=mode)
        self.space = Workspace(tree, [goal])
        self._usable = not goal.held.some_angles
        self._memory, self._q = self.space.memory, self.space.q
        self._target, self._seed = self.space.search["target"], self.space.joints["seed"]
        self._joints, self._slice = len(self._q), min(max(self.space.slice, 10), 500)

    def attempt(
        self, pose: ArrayLike, seed: ArrayLike, tolerance: float, iterations: int, local: bool
    ) -> Solution | None:
        """The solution, if the input is plain and one slice of work finds it."""
        try:
            if not (
                self._usable
                and len(seed) == self._joints  # type: ignore[arg-type]
                and _LEAST_TOLERANCE <= tolerance <= _MOST_TOLERANCE
                and 1 <= iterations <= MOST_ITERATIONS
            ):
                return None
            self._target[...], self._seed[...] = pose, seed
        except (TypeError, ValueError, OverflowError):
            return None
        last = self._slice if iterations > 2 * self._slice else search_iterations(iterations)
        used, position, angle, loop = reach(self._memory, float(tolerance), last, bool(local))
        if used < 0:
            return None
        return _new_tuple(
            Solution, (self._q.copy(), _SOLVED, "", (position,), (angle,), loop, used)
        )
