"""What the columns of each sensor in a log may be called."""

from gyrokin_core.io.tables import Quantity
from gyrokin_core.io.tables.quantities import GYRO, XYZ
from gyrokin_core.units import ACCELERATION, MAGNETIC_FIELD

ACCEL = Quantity(
    "accel",
    "accel-unit",
    "accelerometer",
    ACCELERATION,
    XYZ,
    called=r"acc|\bacl?\b|\bg ?f(orce)?\b|specific force|^a rs s$",
    symbols="a",
    never=rf"{GYRO.never}|\bang|\bmag|(?<!with )(?<!including )\bgrav",
    inferior=(
        GYRO.inferior[0],
        r"linear|\blin\b|user|free|^a\*?$",  # These may lack gravity.
        r"uncal|\braw\b|high",
        r"^(?!.*(total|with gravity|including))",
    ),
    by_unit=True,
)
MAG = Quantity(
    "mag",
    "",
    "magnetometer",
    MAGNETIC_FIELD,
    XYZ,
    called=r"\bmag(?!nitude)|compass",
    symbols="mbh",
    never=GYRO.never,
    inferior=GYRO.inferior,
    by_unit=True,
)
GRAVITY = Quantity(
    "gravity", "", "gravity", ACCELERATION, XYZ, called=r"(?<!with )(?<!including )\bgrav"
)
SENSORS = (GYRO, ACCEL, MAG, GRAVITY)
