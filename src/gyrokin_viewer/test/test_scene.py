"""From TF and markers to the scene of a real viser server."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from gyrokin_core.errors import InputError
from gyrokin_core.ros import markers, tf
from gyrokin_core.ros.markers import RED, WHITE
from gyrokin_viewer.drawing import Drawing, Item
from gyrokin_viewer.frames import MAX_DEPTH, MAX_FRAMES, ROOT, Frames
from gyrokin_viewer.marker_topic import MAX_MARKERS, MarkerTopic
from gyrokin_viewer.page import Page
from gyrokin_viewer.shapes import MAX_CHARACTERS, shape_of
from gyrokin_viewer.tf_inbox import TfInbox

pytest.importorskip("viser")

QUARTER_TURN = (math.sqrt(0.5), 0, 0, math.sqrt(0.5))


@pytest.fixture(scope="module")
def page():
    page = Page("127.0.0.1", 0)
    yield page
    page.close()


class Stage:
    """Draws pictures as the node does, and reads back what is in the scene."""

    def __init__(self, page):
        self.scene = page.scene
        self.scene.remove_by_name(ROOT)
        self.frames = Frames(self.scene, "world")
        self.drawing = Drawing(self.scene, self.frames)

    def show(self, *shown):
        items = {key: Item(each.header.frame_id, shape_of(each)) for key, each in enumerate(shown)}
        problems = self.drawing.show(items)
        self.frames.finish()
        return problems

    def nodes(self):
        return {
            name: handle
            for name, handle in self.scene._handle_from_node_name.items()
            if name.startswith(f"{ROOT}/")
        }

    def shapes(self):
        return [handle for name, handle in self.nodes().items() if "drawing" in name]

    def places(self):
        """Where the browser puts each shape."""
        return [self._place(handle.name) for handle in self.shapes()]

    def _place(self, name):
        place = np.zeros(3)
        while name != ROOT:
            handle = self.scene.get_handle_by_name(name)
            place = Rotation.from_quat(np.roll(handle.wxyz, -1)).apply(place) + handle.position
            name = name.rpartition("/")[0]
        return place


@pytest.fixture
def stage(page):
    return Stage(page)


def ball(frame, centre=(0, 0, 0)):
    return markers.sphere("ball", frame, centre, 0.1, RED)


def test_a_shape_moves_with_the_frames_above_it(stage):
    stage.frames.update(
        [tf.transform("arm", "hand", (1, 0, 0)), tf.transform("world", "arm", (0, 0, 2))]
    )
    assert stage.show(ball("hand", (1, 0, 0))) == []
    np.testing.assert_allclose(stage.places(), [(2, 0, 2)])
    before = stage.shapes()

    stage.frames.update([tf.transform("world", "arm", (0, 0, 2), QUARTER_TURN)])
    stage.show(ball("hand", (2, 0, 0)))
    np.testing.assert_allclose(stage.places(), [(0, 3, 2)], atol=1e-12)
    assert stage.shapes() == before


def test_the_last_transform_wins_when_time_jumps_back(stage):
    for second, x in ((100, 1), (5, 2)):
        transform = tf.transform("world", "arm", (x, 0, 0))
        transform.header.stamp.sec = second
        stage.frames.update([transform])
        stage.show(ball("arm"))
        np.testing.assert_allclose(stage.places(), [(x, 0, 0)])


def test_a_shape_follows_its_frame_to_a_new_parent(stage):
    stage.frames.update([tf.transform("world", "arm"), tf.transform("arm", "hand")])
    stage.show(ball("hand"))
    stage.frames.update([tf.transform("world", "deck", (0, 5, 0)), tf.transform("deck", "arm")])
    stage.show(ball("hand"))
    np.testing.assert_allclose(stage.places(), [(0, 5, 0)])
    stage.show()
    assert stage.nodes() == {}


def test_what_is_above_the_fixed_frame_is_ignored(stage):
    stage.frames.update([tf.transform("map", "world", (9, 9, 9))])
    assert "fixed_frame 'world'" in stage.show(ball("world"), ball("map"))[0]
    np.testing.assert_allclose(stage.places(), [(0, 0, 0)])


def test_frame_names_are_never_read_as_paths(stage):
    names = ["a", "a/b", "a//b/", "../..", "<b>é</b>", " ", "0"]
    stage.frames.update(tf.transform("/world", name, (x, 0, 0)) for x, name in enumerate(names))
    assert stage.show(*map(ball, names)) == []
    assert [place[0] for place in stage.places()] == list(range(len(names)))


@pytest.mark.parametrize(
    ("transforms", "reason"),
    [
        ([], "'a' is not below the fixed_frame"),
        ([tf.transform("a", "a")], "its own ancestor"),
        ([tf.transform("b", "a"), tf.transform("a", "b")], "its own ancestor"),
        ([tf.transform("world", "a", (math.nan, 0, 0))], "frame 'a': the position must be finite"),
        ([tf.transform("world", "a", (1e300, 0, 0))], "frame 'a': the position must be finite"),
        ([tf.transform("world", "a", wxyz=(0, 0, 0, 0))], "must be a unit quaternion"),
        (
            [tf.transform(f"{n}", f"{n + 1}") for n in range(MAX_DEPTH)]
            + [tf.transform("world", "0"), tf.transform(f"{MAX_DEPTH}", "a")],
            "deep",
        ),
    ],
)
def test_a_broken_tree_hides_only_what_hangs_on_it_until_it_is_mended(stage, transforms, reason):
    stage.frames.update(transforms)
    [problem] = stage.show(ball("a"), ball("world"))
    assert reason in problem
    assert len(stage.shapes()) == 1

    stage.frames.update([tf.transform("world", "a")])
    assert stage.show(ball("a"), ball("world")) == []
    assert len(stage.shapes()) == 2


def test_a_flood_of_frames_pushes_out_the_quietest(stage):
    for number in range(MAX_FRAMES + 50):
        stage.frames.update([tf.transform("world", f"f{number}"), tf.transform("world", "busy")])
    assert len(stage.frames.names) == MAX_FRAMES
    assert len(stage.show(ball("busy"), ball("f0"))) == 1


def test_only_the_newest_message_of_each_broadcaster_is_decoded():
    inbox = TfInbox()
    for x in range(5):
        for parent, child in (("world", "a"), ("world", "b"), ("other", "a")):
            sent = [tf.transform(parent, child, (x, 0, 0)), tf.transform(child, "end", (x, 0, 0))]
            sent[0].header.stamp.nanosec = x
            inbox.put(serialize_message(TFMessage(transforms=sent)))
    for useless in (serialize_message(TFMessage()), b"", b"\x00\x01" + b"\xff" * 40):
        inbox.put(useless)
    taken = [(each.child_frame_id, each.transform.translation.x) for each in inbox.take()]
    assert taken == [("a", 4), ("end", 4), ("b", 4), ("end", 4), ("a", 4), ("end", 4)]
    assert list(inbox.take()) == []


def test_shapes_have_the_sizes_that_rviz_gives_them(stage):
    stage.show(
        markers.box("", "world", (0, 0, 0), (1, 2, 3), markers.faded(WHITE, 0.5)),
        markers.cylinder("", "world", (0, 0, 0), (0, 0, 4), 0.25, RED),
        markers.arrow("", "world", (0, 0, 0), (0, 2, 0), 0.1, RED),
        markers.shape(Marker.ARROW, "", "world", (3, 0.2, 0.2), RED),
        markers.line("", "world", [(0, 0, 0), (1, 0, 0), (1, 1, 0)], 0.01, RED),
        markers.triangles("", "world", np.eye(3), RED),
        markers.text("", "world", (0, 0, 0), "x" * 10_000, 0.3, RED),
    )
    box, cylinder, arrow, arrow_along_x, line, mesh, label = stage.shapes()
    assert (box.dimensions, box.opacity) == ((1, 2, 3), 0.5)
    assert (cylinder.radius * cylinder.scale[0], cylinder.height * cylinder.scale[2]) == (0.25, 4)
    assert (arrow.shaft_radius, arrow.head_radius, arrow.head_length) == (0.05, 0.125, 0.4)
    assert arrow_along_x.points.tolist() == [[[0, 0, 0], [3, 0, 0]]]
    assert line.points.tolist() == [[[0, 0, 0], [1, 0, 0]], [[1, 0, 0], [1, 1, 0]]]
    assert mesh.vertices[mesh.faces].tolist() == [np.eye(3).tolist()]
    assert (label.font_scene_height, len(label.text)) == (0.3, MAX_CHARACTERS + len("..."))


def test_a_growing_trail_keeps_a_colour_for_each_point(stage):
    for count in (2, 5):
        trail = markers.line("", "world", np.arange(3 * count).reshape(-1, 3), 0.01, RED)
        trail.colors = [ColorRGBA(r=1.0, a=float(n > 0)) for n in range(count)]
        stage.show(trail)
    [line] = stage.shapes()
    assert line.colors.shape == line.points.shape == (4, 2, 3)
    assert line.colors[0, 0, 0] < 5
    assert line.colors[-1, -1].tolist() == [255, 0, 0]


numbers = st.floats(-2, 2) | st.sampled_from([0.0, 1.0, 1e5, 1e-300])
hostile = st.sampled_from([math.nan, math.inf, -1e300])


@st.composite
def any_marker(draw):
    values = draw(st.lists(numbers, min_size=27, max_size=27))
    if draw(st.booleans()):
        values[draw(st.integers(0, 26))] = draw(hostile)
    rows = np.reshape(values, (9, 3))
    colour = (*rows[0].clip(-9, 9), values[0] % 2 if math.isfinite(values[0]) else math.nan)
    kind, points = draw(st.integers(-1, 12)), rows[3 : 3 + draw(st.integers(0, 6))]
    return markers.shape(kind, "", "world", rows[1], colour, rows[2], points=points)


@settings(max_examples=200)
@given(st.lists(any_marker(), min_size=1, max_size=3))
def test_any_marker_is_refused_by_name_or_drawn_with_finite_numbers(page, succession):
    stage = Stage(page)
    for marker in succession:
        try:
            stage.show(marker)
        except InputError as error:
            assert str(error)  # noqa: PT017
            continue
        [handle] = stage.shapes()
        for name in ("position", *shape_of(marker).properties):
            value = getattr(handle, name)
            assert value is None or isinstance(value, str) or np.isfinite(value).all()


def test_each_message_replaces_the_picture_and_too_large_a_one_is_refused(ros, stage):
    topic = MarkerTopic(ros.node, "/pictures", 1, stage.drawing)
    topic.subscribe()
    publisher = ros.publisher(MarkerArray, "/pictures", 1)

    def publish(count, expected):
        shapes = [ball("world") for _ in range(count)]
        for number, shape in enumerate(shapes):
            shape.id = number
        publisher.publish(MarkerArray(markers=[*shapes, Marker(action=Marker.DELETE, id=-1)]))
        ros.wait_for(lambda: (topic.draw(), len(stage.shapes())) == expected)

    publish(3, ([], 3))
    publish(1, ([], 1))
    publish(MAX_MARKERS, (["/pictures: a message may hold 2000 markers, not 2001"], 0))


def test_no_client_can_open_visers_public_tunnel(page, monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_: pytest.fail("a tunnel was opened"))
    assert page._server.request_share_url() is None
