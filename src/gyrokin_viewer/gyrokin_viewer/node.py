"""The node: it joins the topics of the nodes that it shows to the page."""

from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.exceptions import NameValidationException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.subscription import Subscription
from rclpy.validate_full_topic_name import validate_full_topic_name

from gyrokin_core.errors import InputError
from gyrokin_core.ros import messages, tf
from gyrokin_core.ros.node import GyrokinNode
from gyrokin_core.ros.spin import run_node
from gyrokin_viewer.axes import FrameAxes
from gyrokin_viewer.card import Card
from gyrokin_viewer.drawing import Drawing
from gyrokin_viewer.frames import Frames
from gyrokin_viewer.goal import GoalHandle
from gyrokin_viewer.gyroscope import GyroscopeControls
from gyrokin_viewer.marker_topic import MarkerTopic
from gyrokin_viewer.page import Page
from gyrokin_viewer.settings import Settings

PICTURES_PER_SECOND = 30.0

_ABOUT_GYROSCOPE = "Simulates a spinning gyroscope, and the IMU that rides on it."
_ABOUT_FUSION = "Works out which way an IMU is turned from its noisy readings."
_ABOUT_CHAIN = "Finds the joint positions that put a robot's tool on its goal."
_ABOUT_VIEWER = "Drag to orbit, right-drag to pan, scroll to zoom."


class ViewerNode(GyrokinNode[Settings]):
    """Hears TF and markers only while a page is open, so it costs a robot little until then."""

    def __init__(self) -> None:
        super().__init__("gyrokin_viewer", Settings)
        self._page = Page(self.settings.host, self.settings.port)
        self._page.aim(self.settings.camera)
        self._frames = Frames(self._page.scene, self.settings.fixed_frame)
        self._cards: dict[str, Card] = {}
        self._topics: list[MarkerTopic] = []
        self._controls: list[FrameAxes | GoalHandle | GyroscopeControls] = []
        self._while_watched: list[Subscription] = []
        self._problems: list[str] = []
        self._troubled = False
        self._add_nodes()
        self.create_subscription(DiagnosticArray, "/diagnostics", self._hear_diagnostics, 50)
        self.create_wall_timer(0.25, self._attend)
        self._pictures = self.create_wall_timer(1 / PICTURES_PER_SECOND, self._draw)
        self._pictures.cancel()
        if self.settings.port not in (0, self._page.port):
            self.get_logger().warning(f"port {self.settings.port} is busy; using {self._page.port}")
        self.get_logger().info(f"open {self._page.address} in a browser")

    def reconfigure(self, new: Settings) -> None:
        self._page.aim(new.camera)
        self._frames.fixed_frame = new.fixed_frame

    def diagnose(self) -> Mapping[str, object]:
        for topic in self._topics:
            topic.forget_if_unpublished()
        self._report_problems()
        return {
            "address": self._page.address,
            "browsers": self._page.browsers,
            "frames": len(self._frames.names),
            "markers": sum(len(topic.drawing) for topic in self._topics),
        }

    def destroy_node(self) -> None:
        self._page.close()
        super().destroy_node()

    def _add_nodes(self) -> None:
        settings, page = self.settings, self._page
        gyroscope = self._add_node("gyroscope_node", settings.gyroscope_node, _ABOUT_GYROSCOPE)
        self._add_node("fusion_node", settings.fusion_node, _ABOUT_FUSION)
        chain = self._add_node("chain_node", settings.chain_node, _ABOUT_CHAIN)
        for name in settings.other_nodes:
            self._add_node("other_nodes", name, "")
        if gyroscope and not settings.read_only:
            self._controls.append(GyroscopeControls(self, page, self._cards[gyroscope], gyroscope))
        if chain and not settings.read_only:
            self._controls.append(GoalHandle(self, page, self._frames, self._cards[chain], chain))
        self._shown_nodes = list(self._cards)
        own = self._cards[self.get_fully_qualified_name()] = Card(page.gui, "View", _ABOUT_VIEWER)
        self._controls.append(FrameAxes(page, self._frames, own))

    def _add_node(self, parameter: str, name: str, about: str) -> str:
        """Give a node its card and its marker topics, and return its full name."""
        if not name:
            return ""
        try:
            full_name: str = expand_topic_name(name, self.get_name(), self.get_namespace())
            validate_full_topic_name(f"{full_name}/set_parameters_atomically")
        except (NameValidationException, ValueError):
            raise InputError(
                f"parameter {parameter} must be a node's name, not {name!r:.80}"
            ) from None
        if full_name not in self._cards:
            self._cards[full_name] = Card(self._page.gui, name, about)
            for topic, qos in (("markers", messages.LATCHED), ("live_markers", 1)):
                drawing = Drawing(self._page.scene, self._frames)
                self._topics.append(MarkerTopic(self, f"{full_name}/{topic}", qos, drawing))
        return full_name

    def _hear_diagnostics(self, array: DiagnosticArray) -> None:
        for status in array.status:
            if card := self._cards.get(f"/{status.name}"):
                card.hear(status)

    def _attend(self) -> None:
        """Start when the first page opens, and stop when the last one closes."""
        if self._page.browsers:
            if not self._while_watched:
                self._while_watched = tf.listen(self, self._frames.hear)
                self._while_watched += [topic.subscribe() for topic in self._topics]
                self._pictures.reset()
            for card in self._cards.values():
                card.refresh()
        elif self._while_watched:
            self._pictures.cancel()
            self._page.handle_events()
            self._problems = []
            while self._while_watched:
                self.destroy_subscription(self._while_watched.pop())

    def _draw(self) -> None:
        self._page.handle_events()
        with self._page.atomic():
            self._problems = [problem for topic in self._topics for problem in topic.draw()]
            for control in self._controls:
                control.draw()
            self._frames.finish()

    def _report_problems(self) -> None:
        """Only what lasts is reported, because markers often arrive before their frames."""
        if self._problems and self._troubled:
            self.health.warn("markers", f"{len(self._problems)} not drawn; {self._problems[0]}")
        else:
            self.health.clear("markers")
        self._troubled = bool(self._problems)
        if self._page.browsers and not any(self._cards[name].alive for name in self._shown_nodes):
            self.health.warn("nodes", f"waiting for {', '.join(self._shown_nodes)}")
        else:
            self.health.clear("nodes")


def main() -> int:
    return run_node(ViewerNode)
