"""What is known of each maker's logs, beyond what their headings say."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gyrokin_core.io.tables import Table


class Maker(NamedTuple):
    """Each unit is a unit's name, or a multiple of one in which `{key}` is a line `key,value`.

    Attributes:
        sign: Found in the file's name and first lines.
        units: For `time`, `gyro`, `accel` and `mag`, where a heading gives none.
        time: The heading of the time column, where that is no usual one.
        columns: Each sensor's, where the file has no header.
    """

    name: str
    sign: str
    units: Mapping[str, str] = {}
    time: str = ""
    columns: Mapping[str, str] = {}


MAKERS = (
    Maker(
        "Gyroflow",
        r"(GYROFLOW|CAMERA) IMU LOG",
        {
            "time": "{tscale}s",
            "gyro": "{gscale}rad/s",
            "accel": "{ascale}g",
            "mag": "{mscale}gauss",
        },
    ),
    Maker(
        "Movella DOT",
        r"SampleTimeFine.*\b(Euler_X|Quat_W|dq_W)\b|(Xsens|Movella) DOT",
        {"time": "us", "gyro": "deg/s", "accel": "m/s^2"},
    ),
    Maker("Xsens MT Manager", r"//.*SampleTimeFine", {"time": "0.1ms"}),
    Maker(
        "MicroStrain",
        r"X Accel \[x8004\]",
        {"time": "s", "gyro": "rad/s", "accel": "g", "mag": "gauss"},
        time="GPS TOW",
    ),
    Maker("PX4", r"gyro_rad\[0\]", {"time": "us", "gyro": "rad/s", "accel": "m/s^2"}),
    Maker("PX4", r"magnetometer_ga\[0\]", {"time": "us", "mag": "gauss"}),
    Maker(
        "VectorNav",
        r"\$VNYMR,",
        {"gyro": "rad/s", "accel": "m/s^2", "mag": "gauss"},
        columns={"mag": "5,6,7", "accel": "8,9,10", "gyro": "11,12,13"},
    ),
    Maker(
        "VectorNav",
        r"\$VNQMR,",
        {"gyro": "rad/s", "accel": "m/s^2", "mag": "gauss"},
        columns={"mag": "6,7,8", "accel": "9,10,11", "gyro": "12,13,14"},
    ),
)
_UNKNOWN = Maker("", "")
_SETTING = re.compile(r"\W*(\w+)\s*[,;:=\t]\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\W*")


def maker_of(table: Table) -> Maker:
    """The maker of a log, with its units filled in from the file; else one that knows nothing."""
    top = "\n".join(table.top)
    maker = next((each for each in MAKERS if re.search(each.sign, top, re.DOTALL)), _UNKNOWN)
    settings = {
        found[1]: found[2] for line in table.top[:-1] if (found := _SETTING.fullmatch(line))
    }
    units = {
        quantity: unit.format_map(settings)
        for quantity, unit in maker.units.items()
        if set(re.findall(r"{(\w+)}", unit)) <= settings.keys()
    }
    return maker._replace(units=units)
