"""Checks the common arguments, and works out what XML cannot on every distribution."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import LogInfo, OpaqueFunction
from launch.conditions import IfCondition

from gyrokin_bringup.demos import check_params_file, frame_prefix, why_no_rviz


def prepare(context: LaunchContext) -> list[Action]:
    """Set `prefix` and the flags below. Where RViz cannot open, turn to the browser view."""
    values, notes = context.launch_configurations, []
    check_params_file(values["params_file"])
    rviz, browser = (
        IfCondition(values.get(view, "false")).evaluate(context) for view in ("rviz", "browser")
    )
    if rviz and (obstacle := why_no_rviz()):
        rviz, browser = False, True
        notes.append(LogInfo(msg=f"{obstacle}, so the browser view shows the nodes"))
    flags = {
        "rviz": rviz,
        "browser": browser,
        "has_view": rviz or browser,
        "has_chain": bool(values.get("chain")),
        "sim_time": IfCondition(values["use_sim_time"] or "false").evaluate(context),
    }
    values.update({name: str(flag).lower() for name, flag in flags.items()})
    values["prefix"] = frame_prefix(values["namespace"])
    return notes


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([OpaqueFunction(function=prepare)])
