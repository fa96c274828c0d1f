"""One reading through the front end and the estimator, in a single call from Python."""

from collections.abc import Sequence

from gyrokin_core.arrays import Floats
from gyrokin_core.jit import jit
from gyrokin_core.records import vector
from imu_fusion.kernels.estimator import step
from imu_fusion.kernels.state import INITIALIZED, SKIPPED, State
from imu_fusion.samples.conversion import Front, take
from imu_fusion.samples.readings import REWOUND

# What a reading leads to.
NOTHING = 0
ESTIMATE = 1
REPLAY = 2  # The units have changed, so the run has to be gone through again.
AFRESH = 3  # A new run has begun, and its first sample awaits a new estimator.


@jit
def update(fronts: Sequence[Front], states: Sequence[State], history: Floats) -> int:
    """Take the front end's `reading`, and keep it in the ring `history`."""
    front, state = fronts[0], states[0]
    kept, sample, revisions = (
        history[front.taken % len(history)],
        front.sample,
        front.units.revisions,
    )
    for column in range(len(kept)):
        kept[column] = front.reading[column]
    if not take(front, kept):
        return NOTHING
    if sample.marks & REWOUND:
        return AFRESH
    if front.units.revisions != revisions:
        return REPLAY
    gyr, acc = vector(sample.gyr), vector(sample.acc)
    step(state, sample.dt, gyr, acc, vector(sample.mag), vector(sample.velocity))
    return ESTIMATE if state.status & (INITIALIZED | SKIPPED) == INITIALIZED else NOTHING
