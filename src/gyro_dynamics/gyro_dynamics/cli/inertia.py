"""Print the inertia tensors about the centre of mass G and about the pivot O."""

import argparse

import numpy as np

from gyro_dynamics.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)


def run(arguments: argparse.Namespace) -> None:
    model = options.gyroscope(arguments)
    mass, height, *_ = model.masses
    print(f"The mass is {mass:g} kg, and G is {height:g} m from O.")
    print("The tensors are in kg m^2, in the axes of {3}, whose z runs up the rod.")
    for name, diagonal in model.inertia_tensors().items():
        print(f"\n{name}")
        for row in np.diag(diagonal):
            print("".join(f"{each:16.9g}" for each in row))
