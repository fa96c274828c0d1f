"""References for `compare`, as trackers and autopilots save them."""

import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gyrokin_core.errors import InputError
from imu_fusion.recordings.attitudes import read_attitudes
from support.imu_files import save_log

T = np.arange(200) / 50
ANGLES = np.column_stack([0.2 * np.sin(T), 0.1 * np.cos(T), 3.0 * T])
XYZW = Rotation.from_euler("xyz", ANGLES).as_quat()
WXYZ = np.roll(XYZW, 1, axis=1)
WRAPPED = (ANGLES + np.pi) % (2 * np.pi) - np.pi
PLACES = np.ones((len(T), 3))


def motive(*bodies):
    rows = [
        ",Type," + ",".join("Rigid Body" for _ in bodies for _ in range(7)),
        ",Name," + ",".join(name for name in bodies for _ in range(7)),
        ",ID," + ",".join(str(n + 1) for n in range(len(bodies)) for _ in range(7)),
        ",," + ",".join((["Rotation"] * 4 + ["Position"] * 3) * len(bodies)),
        "Frame,Time (Seconds)" + ",X,Y,Z,W,X,Y,Z" * len(bodies),
    ]
    settings = "Format Version,1.23,Take Name,a,Capture Frame Rate,50.0,Rotation Type,Quaternion"
    return "\n".join([f"{settings},Length Units,Meters", "", *rows])


def assert_is_the_motion(found, rows=slice(None)):
    np.testing.assert_allclose(found.times, T[rows], atol=1e-6)
    np.testing.assert_allclose(np.abs(np.sum(found.quaternions_wxyz * WXYZ[rows], 1)), 1, 1e-6)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("time,orientation.x,orientation.y,orientation.z,orientation.w", [T, XYZW]),
        ("t,x,y,z,x_orientation,y_orientation,z_orientation,w_orientation", [T, PLACES, XYZW]),
        ("t_us,cam_x,cam_y,cam_z,cam_qx,cam_qy,cam_qz,cam_qw", [T * 1e6, PLACES, XYZW]),
        ("t,ori_x,ori_y,ori_z,ori_w", [T, XYZW]),
        ("t,quat_i,quat_j,quat_k,quat_real", [T, XYZW]),
        ("t,roll_rad_true,pitch_rad_true,yaw_rad_true", [T, ANGLES]),
        ("t,roll_cdeg,pitch_cdeg,yaw_cdeg", [T, 100 * np.degrees(ANGLES)]),
        ("t,w,x,y,z", [T, WXYZ]),
        ("t,q[0],q[1],q[2],q[3],q_d[0],q_d[1],q_d[2],q_d[3]", [T, WXYZ, XYZW]),
        ("t,phi,theta,psi", [T, WRAPPED]),
        ("t,roll,pitch,yaw", [T, np.degrees(WRAPPED)]),
        ("t,roll (rad),pitch (rad),yaw (rad)", [T, ANGLES]),
        ("", [T, PLACES, XYZW]),
        (motive("imu"), [T * 50, T, XYZW, PLACES]),
    ],
    ids=lambda each: each[:30] if isinstance(each, str) else "",
)
def test_a_reference_is_read_however_it_is_headed(tmp_path, header, columns):
    assert_is_the_motion(read_attitudes(save_log(tmp_path / "a.csv", header, *columns)))


def test_one_of_several_rigid_bodies_is_picked_by_name(tmp_path):
    path = save_log(tmp_path / "a.csv", motive("wand", "imu"), T, T, WXYZ, PLACES, XYZW, PLACES)
    with pytest.raises(InputError, match=r"wand Rotation W.* or .*imu Rotation W.* --quaternion"):
        read_attitudes(path)
    assert_is_the_motion(read_attitudes(path, flags={"quaternion": "imu"}))


def test_angles_that_do_not_show_their_unit_need_the_flag_of_their_own_file(tmp_path):
    path = save_log(tmp_path / "a.csv", "t,roll,pitch,yaw", T, ANGLES)
    with pytest.raises(InputError, match="give --estimate-angle-unit"):
        read_attitudes(path, "", {"angle_unit": "rad"}, "estimate-")
    assert_is_the_motion(read_attitudes(path, "", {"estimate_angle_unit": "rad"}, "estimate-"))


def test_bad_rows_are_left_out_and_counted(tmp_path):
    path = save_log(tmp_path / "a.csv", "t,qw,qx,qy,qz", T[:-4], WXYZ[:-4])
    path.write_text(path.read_text() + "3.94,,,,\n3.96,nan,0,0,1\n3.98,1,0")
    found = read_attitudes(path)
    assert_is_the_motion(found, slice(-4))
    counts = ["left out 1 that cannot", "2 of 198 rows lack"]
    assert list(map(str.startswith, found.problems.values(), counts)) == [True] * 2


def test_a_ulog_gives_the_autopilots_attitude(tmp_path):
    pytest.importorskip("pyulog")
    messages = [
        (b"F", b"vehicle_attitude:uint64_t timestamp;float[4] q;"),
        (b"A", bytes(3) + b"vehicle_attitude"),
        *(
            (b"D", struct.pack("<HQ4f", 0, round(1e6 * t), *q))
            for t, q in zip(T, WXYZ, strict=True)
        ),
    ]
    content = b"".join(struct.pack("<Hc", len(body), kind) + body for kind, body in messages)
    (tmp_path / "a.ulg").write_bytes(b"ULog\x01\x12\x35\x01" + bytes(8) + content)
    assert_is_the_motion(read_attitudes(tmp_path / "a.ulg"))
