"""The installed node, before any browser opens its page."""

import contextlib
import http.client
import inspect
import os
import re
import signal
import socket
import threading
import urllib.parse
from unittest.mock import Mock

import psutil
import pytest
from gyrokin_msgs.msg import SupervisorState as State

from gyrokin_core.errors import GyrokinError
from gyrokin_viewer.page import Page
from gyrokin_viewer.settings import Settings
from gyrokin_viewer.supervisor import describe
from support.ros import PATIENCE, values_of

viser = pytest.importorskip("viser")
msgpack = pytest.importorskip("msgspec.msgpack")
connect = pytest.importorskip("websockets.sync.client").connect


def start(ros, parameters, **options):
    return ros.start("gyrokin_viewer", parameters, executable="viewer_node", **options)


def listening(pid):
    connections = psutil.Process(pid).net_connections("tcp")
    return [each.laddr for each in connections if each.status == "LISTEN"]


def handshake(address, host, origin):
    headers = {"Host": host, "Origin": origin, "Upgrade": "websocket", "Connection": "Upgrade"}
    headers |= {"Sec-WebSocket-Key": "A" * 22 + "==", "Sec-WebSocket-Version": "13"}
    with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        connection.request("GET", "/", headers=headers)
        return connection.getresponse().status


def test_a_busy_port_gives_way_to_the_next_on_loopback_and_the_log_says_so(ros):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = taken.getsockname()[1]
        viewer = start(ros, {"port": busy})
    [address] = re.findall(r"http://\S+", viewer.output)
    port = urllib.parse.urlsplit(address).port
    assert f"port {busy} is busy; using {port}" in viewer.output
    assert listening(viewer.pid) == [("127.0.0.1", port)]

    assert values_of(ros.diagnostic("gyrokin_viewer"))["address"] == address
    assert ros.node.count_subscribers("/tf") == 0
    assert ros.node.count_subscribers("/gyro_dynamics/live_markers") == 0
    assert viewer.stop(signal.SIGTERM) == 0


@pytest.fixture
def page():
    with contextlib.closing(Page("127.0.0.1", 0)) as page:
        yield page


def test_only_its_own_page_may_connect(page):
    address = f"127.0.0.1:{page.port}"
    for own in (address, "localhost:9000", "[::1]:9000", "localhost"):  # Tunnels change the port.
        assert handshake(address, own, f"http://{own}") == http.HTTPStatus.SWITCHING_PROTOCOLS
    for host, origin in (
        (address, "https://site.example"),
        (address, "null"),
        ("site.example:8080", "http://site.example:8080"),
    ):
        assert handshake(address, host, origin) == http.HTTPStatus.FORBIDDEN


def test_viser_still_has_no_check_of_origins_to_replace_ours():
    """When this fails, use viser's own check in place of `checking_origins`."""
    assert not [x for x in inspect.signature(viser.ViserServer).parameters if "origin" in x]
    server = viser.ViserServer("127.0.0.1", 0, verbose=False)
    address = f"127.0.0.1:{server.get_port()}"
    status = handshake(address, address, "https://site.example")
    server.stop()
    assert status == http.HTTPStatus.SWITCHING_PROTOCOLS


def test_a_viser_that_bypasses_the_check_of_origins_is_not_left_running(monkeypatch):
    bypassed = contextlib.nullcontext(threading.Event())
    monkeypatch.setattr("gyrokin_viewer.page.checking_origins", lambda _: bypassed)
    before = listening(os.getpid())
    with pytest.raises(GyrokinError, match="refuse other sites"):
        Page("127.0.0.1", 0)
    assert listening(os.getpid()) == before


def test_a_client_that_asks_for_a_public_link_gets_none(page, monkeypatch):
    """This fails if viser stops asking through the method that `Page` replaces."""
    tunnel, asked = Mock(side_effect=RuntimeError), threading.Event()
    monkeypatch.setattr("viser._viser.ViserTunnel", tunnel)
    assert page._server.request_share_url() is None
    page._server.request_share_url = asked.set
    protocols = [f"viser-v{viser.__version__}"]
    with connect(f"ws://127.0.0.1:{page.port}", subprotocols=protocols) as client:
        client.send(msgpack.encode({"type": "ShareUrlRequest"}))
        assert asked.wait(PATIENCE)
    assert not tunnel.called


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"state": State.TRACKING}, "Tracking its goal"),
        ({"state": State.TRACKING, "out_of_reach": True}, "Tracking its goal: out of reach"),
        ({"state": State.MOVING, "time_left": 2.2, "message": "why"}, "Moving: 2 s left; why"),
        (
            {"state": State.STOPPING, "stop_cause": State.FEEDBACK, "message": "why"},
            "Stopping: why",
        ),
        ({"state": State.WAITING, "out_of_reach": True, "message": "why"}, "robot: why"),
        ({"state": 200}, "State 200"),
    ],
)
def test_the_supervisors_state_is_shown_with_its_reason(fields, text):
    assert text in describe(State(**fields))


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"host": "x" * 300}, "cannot listen on host"),
        ({"chain_node": "my arm"}, "parameter chain_node must be a node's name, not 'my arm'"),
        ({"camera.position": [0.0, 0.0, 0.3]}, "camera.position and camera.look_at must be"),
    ],
)
def test_a_bad_parameter_ends_the_node_with_one_line(ros, parameters, complaint):
    viewer = start(ros, {"port": 0, **parameters}, wait=False)
    assert viewer.wait() == 1
    [line] = viewer.output.splitlines()
    assert complaint in line


@pytest.mark.parametrize(
    ("parameters", "has_controls"),
    [
        ({}, True),
        ({"host": "0.0.0.0"}, False),
        ({"host": "0.0.0.0", "allow_control": True}, True),
        ({"read_only": True, "allow_control": True}, False),
    ],
)
def test_a_page_that_others_can_open_is_read_only_unless_allowed(parameters, has_controls):
    assert Settings(**parameters).has_controls == has_controls
