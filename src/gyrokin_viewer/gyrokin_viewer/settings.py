"""The viewer's parameters."""

import math
from dataclasses import dataclass, field

from gyrokin_core.errors import InputError
from gyrokin_core.ros.parameters import parameter
from gyrokin_viewer.origins import is_loopback

MAX_COORDINATE = 1e6
"""The largest coordinate or size that is drawn, in metres."""

_MIN_CAMERA_DISTANCE = 0.01


@dataclass(frozen=True)
class Camera:
    position: tuple[float, ...] = parameter(
        (2.0, -2.0, 1.5),
        "Where a newly opened page looks from, in metres in the fixed frame.",
        within=(-MAX_COORDINATE, MAX_COORDINATE),
        length=3,
    )
    look_at: tuple[float, ...] = parameter(
        (0.0, 0.0, 0.3), "What it looks at.", within=(-MAX_COORDINATE, MAX_COORDINATE), length=3
    )

    def __post_init__(self) -> None:
        if self.distance < _MIN_CAMERA_DISTANCE:
            raise InputError(
                "parameters camera.position and camera.look_at must be "
                f"{_MIN_CAMERA_DISTANCE} m apart or more"
            )

    @property
    def distance(self) -> float:
        return math.dist(self.position, self.look_at)


@dataclass(frozen=True)
class Settings:
    host: str = parameter(
        "127.0.0.1",
        "The address to listen on. 0.0.0.0 opens the page, with no password, to the network.",
        fixed=True,
    )
    port: int = parameter(
        8080,
        "The port to listen on, or the next free one if it is busy; 0 takes any.",
        within=(0, 65535),
        fixed=True,
    )
    read_only: bool = parameter(False, "Leave the controls and the goal's handle out.", fixed=True)
    allow_control: bool = parameter(
        False, "Keep the controls although `host` lets other machines open the page.", fixed=True
    )
    fixed_frame: str = parameter(
        "world", "The frame that stands still. What is below it in TF is drawn.", frame=True
    )
    camera: Camera = field(default_factory=Camera)
    gyroscope_node: str = parameter(
        "gyro_dynamics", "The name of the gyro_dynamics node; empty for none.", fixed=True
    )
    fusion_node: str = parameter(
        "imu_fusion", "The name of the imu_fusion node; empty for none.", fixed=True
    )
    chain_node: str = parameter(
        "dh_chain", "The name of the dh_chain node; empty for none.", fixed=True
    )
    task_node: str = parameter(
        "", "A node with markers and a service `~/resume`, which Resume also calls.", fixed=True
    )
    other_nodes: tuple[str, ...] = parameter(
        (), "More nodes whose markers and health are shown, without controls.", fixed=True
    )

    @property
    def has_controls(self) -> bool:
        return not self.read_only and (self.allow_control or is_loopback(self.host))
