"""Driver, nodes and client on three hosts, which are network namespaces on a private switch."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.processes import installed
from support.ros import COLD_START_PATIENCE, ros_arguments

HOSTS = ("driver", "robot", "laptop")
# Discovery may use the hosts' whole network, which reaches nothing else. Shared memory is off,
# or it would carry data around the link that the test cuts.
ON_THE_WIRE = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}


def namespace(host):
    return f"gyrokin{os.getpid()}{host}"


def ip(host, command):
    subprocess.run(["ip", "-n", namespace(host), *command.split()], check=True)


@pytest.fixture
def network():
    made = []
    try:
        for host in ("switch", *HOSTS):
            if not shutil.which("ip") or subprocess.call(["ip", "netns", "add", namespace(host)]):
                pytest.skip("needs iproute2, and the right to make network namespaces")
            made.append(host)
        ip("switch", "link add bridge0 up type bridge mcast_snooping 0")
        for number, host in enumerate(HOSTS, 1):
            ip("switch", f"link add {host} type veth peer name eth0 netns {namespace(host)}")
            ip("switch", f"link set {host} master bridge0 up")
            ip(host, f"address add 192.0.2.{number}/24 dev eth0")
            ip(host, "link set eth0 up")
            ip(host, "link set lo up")
        yield
    finally:
        for host in made:
            subprocess.run(["ip", "netns", "delete", namespace(host)], check=True)


def test_data_and_services_cross_hosts_and_outlive_a_cut_link(network, ros):
    def run_on(host, *command):
        return ros.run(["ip", "netns", "exec", namespace(host), *command], env=ON_THE_WIRE)

    as_a_driver = ros_arguments({"time_scale": 0.1}, {"~/imu/data_raw": "imu/data_raw"})
    run_on("driver", installed("gyro_dynamics"), *as_a_driver)
    fusion = run_on("robot", installed("imu_fusion"))
    chain = run_on("robot", installed("dh_chain"))
    client = run_on("laptop", sys.executable, Path(__file__).with_name("remote_client.py"))

    def await_fresh_answers():
        before = len(client.output)
        ros.wait_for(
            lambda: all(client.output[before:].count(word) > 3 for word in ("fused", "posed")),
            "orientations and FK answers on the laptop",
            COLD_START_PATIENCE,
        )

    await_fresh_answers()
    ip("switch", "link set robot nomaster")
    complaints = fusion.output.count("imu/data_raw")
    ros.wait_for(
        lambda: fusion.output.count("imu/data_raw") > complaints, "the silence to be named"
    )
    ip("switch", "link set robot master bridge0")
    await_fresh_answers()
    assert fusion.running
    assert chain.running
