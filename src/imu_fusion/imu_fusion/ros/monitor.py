"""Says what is wrong with the IMU's samples, and which parameter corrects it."""

from typing import Any

from gyrokin_core.ros.intake import HOLD
from gyrokin_core.ros.node import GyrokinNode
from imu_fusion.checks.findings import Finding, Severity, unmounted
from imu_fusion.estimates import Status
from imu_fusion.ros.pipeline import Pipeline
from imu_fusion.samples.cdr import Imu
from imu_fusion.samples.messages import has_force, has_rates
from imu_fusion.samples.readings import GYR_CHANNEL
from imu_fusion.samples.timing import BURSTY_SHARE


class Monitor:
    """Watches a pipeline, from outside its hot path."""

    def __init__(self, node: GyrokinNode[Any]) -> None:
        self._node, self._health = node, node.health
        self._subjects: set[str] = set()

    def start(self, pipeline: Pipeline) -> None:
        """Turn to a new pipeline, and withdraw the passing complaints about the last."""
        for subject in ("other IMUs", "skipped", "jump"):
            self._health.clear(subject)
        self._pipeline = pipeline
        self._skipped = self._jumps = self._left_out = 0

    def check(self, latest: Imu | None) -> dict[str, object]:
        """Once a second: update the node's health, and return the values to show beside it."""
        findings = self._pipeline.filter.findings + unmounted(self._pipeline.mounts)
        self._report(findings if latest and self._check_content(latest) else [])
        self._check_frames()
        return self._check_filter() | self._check_stamps()

    def _check_content(self, imu: Imu) -> bool:
        """Whether the messages hold all that is needed of them."""
        lack, preprocessor = "", self._pipeline.filter.preprocessor
        expects_force = not self._node.settings.accel_topic
        if not (has_rates(imu) or preprocessor.channels[GYR_CHANNEL].counts.used):
            lack = "no rates: set gyro_topic to the gyro's topic"
        elif expects_force and not (has_force(imu) or preprocessor.accelerometer.counts.used):
            lack = "no acceleration: set accel_topic to the accelerometer's topic"
        if lack:
            self._health.error("content", f"the IMU's messages hold {lack}")
        else:
            self._health.clear("content")
        return not lack

    def _report(self, findings: list[Finding]) -> None:
        for subject in self._subjects - {finding.subject for finding in findings}:
            self._health.clear(subject)
        self._subjects = {finding.subject for finding in findings}
        for finding in findings:
            if finding.severity == Severity.FATAL:
                self._health.error(finding.subject, str(finding))
            else:
                self._health.warn(finding.subject, str(finding))

    def _check_frames(self) -> None:
        topic = self._pipeline.topic
        is_meant = self._node.settings.imu_frame and self._pipeline.filter.status
        if topic.left_out > self._left_out and not is_meant:
            message = (
                f"the IMU's topic carries other frames: keeping to {topic.chosen!r:.100} and "
                f"leaving out {', '.join(sorted(topic.others)):.200}; choose with imu_frame"
            )
            self._health.warn("other IMUs", message, hold=HOLD)
        self._left_out = topic.left_out

    def _check_filter(self) -> dict[str, object]:
        estimator = self._pipeline.filter
        if (fresh := estimator.skipped - self._skipped) > 0:
            message = f"skipped {fresh} samples that were NaN, infinite or wild"
            self._health.warn("skipped", message, hold=HOLD)
        self._skipped = estimator.skipped
        status = estimator.status
        return {
            "skipped": estimator.skipped,
            "at rest": Status.AT_REST in status,
            "field in use": Status.FIELD_IN_USE in status,
            "field disturbed": Status.FIELD_DISTURBED in status,
            "gyro bias (rad/s)": " ".join(f"{each:.5f}" for each in estimator.gyro_bias),
        }

    def _check_stamps(self) -> dict[str, object]:
        timeline = self._pipeline.filter.preprocessor.state.timeline
        if timeline.on_arrival and not self._pipeline.style.constant_dt:
            self._health.warn(
                "stamps",
                "stamps are zero or do not advance, so arrival times stand in for them: "
                "fix the driver, or set constant_dt",
            )
        else:
            self._health.clear("stamps")
        before, self._jumps = self._jumps, int(timeline.jumps - timeline.rewinds)
        if self._jumps > before:
            self._health.warn(
                "jump",
                "stamps jumped, so the attitude was taken afresh and yaw may have jumped; "
                "if the driver's stamps are unreliable, set constant_dt",
                hold=HOLD,
            )
        return {
            "rate (Hz)": round(1.0 / float(timeline.period), 1) if timeline.period else 0.0,
            "stamps in bursts": bool(timeline.crowded_share > BURSTY_SHARE),
            "stamps repeated": timeline.repeated,
            "stamps reversed": timeline.reversed,
            "stamp gaps": timeline.gaps,
            "stamp jumps": timeline.jumps,
        }
