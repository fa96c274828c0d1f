"""Starts the demo that the argument `demo` names."""

import dataclasses

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction, Shutdown
from launch_ros.actions import Node

from gyrokin_bringup.demos import Demo


def start(context: LaunchContext) -> list[Action]:
    values = context.launch_configurations
    fields = (field.name for field in dataclasses.fields(Demo))
    chosen = {name: values[name] for name in fields if name in values}
    chosen |= {view: values[view] == "true" for view in ("rviz", "browser")}
    if values["demo"] != "imu":
        chosen.pop("bag", None)
    return [
        Node(
            package=program.package,
            executable=program.executable,
            arguments=program.arguments,
            remappings=list(program.remaps.items()),
            output="screen",
            respawn=program.respawns,
            respawn_delay=2.0,
            on_exit=Shutdown() if program.last else None,
        )
        for program in Demo(**chosen | {"name": values["demo"]}).programs()
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([OpaqueFunction(function=start)])
