"""The pip package: library, command line and nodes. colcon uses CMakeLists.txt, which adds the messages."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

MANIFEST = ElementTree.parse(Path(__file__).with_name("package.xml"))
NODES = ["jacobian_node", "servo_node", "singularity_monitor", "sim_arm"]

setup(
    name="velocity_kinematics",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    install_requires=["matplotlib", "numpy>=1.21", "Pillow", "PyYAML", "rich", "scipy>=1.8", "xacro>=2.1.1"],
    extras_require={
        "collision": ["coal>=3", "pycollada>=0.6"],
        "physics": ["mujoco>=3.17", "pycollada>=0.6"],
        "planning": ["ompl>=2.0.1"],
    },
    packages=[*find_packages(include=["velocity_kinematics*"]), "velocity_kinematics.urdf"],
    package_dir={"velocity_kinematics.urdf": "urdf"},
    package_data={"velocity_kinematics": ["py.typed"], "velocity_kinematics.urdf": ["*.urdf", "*.xacro"]},
    entry_points={
        "console_scripts": [
            "velocity-kinematics = velocity_kinematics.cli.main:main",
            *(f"{node} = velocity_kinematics.ros.nodes.{node}:main" for node in NODES),
        ]
    },
)
