from setuptools import find_packages, setup

setup(
    name="gyrokin_core",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={"gyrokin_core": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/gyrokin_core"]),
        ("share/gyrokin_core", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "replay = gyrokin_core.ros.replay:main",
        ]
    },
)
