"""Kinematics of Denavit-Hartenberg chains, with trees and closed loops."""

from dh_chain.chain import Chain
from dh_chain.files import shipped_chains
from dh_chain.goals import Axes, Goal
from dh_chain.kernels.poses import Pose
from dh_chain.model import Link, Loop, Mimic, Model
from dh_chain.solution import Reason, Solution
from dh_chain.transforms import from_xyz_rpy

__all__ = [
    "Axes",
    "Chain",
    "Goal",
    "Link",
    "Loop",
    "Mimic",
    "Model",
    "Pose",
    "Reason",
    "Solution",
    "from_xyz_rpy",
    "shipped_chains",
]
