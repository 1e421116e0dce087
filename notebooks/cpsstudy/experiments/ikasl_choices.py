"""How slow a change can be before `IKASLDetector` misses it."""

from dataclasses import dataclass

from cpslib.datasets.simulated_stream import Change, simulate_stream
from cpsstudy.experiments.ikasl_run import IKASLRun
from cpsstudy.records import Result


@dataclass(frozen=True)
class Ramps(IKASLRun):
    """Two columns of ten rise by 3 standard deviations, at once or over many windows."""

    tolerance = 250
    streams: int = 40

    def data(self) -> str:
        return "simulated Gaussian streams with a ramp"

    def seconds(self) -> float:
        return 3.0

    def compute(self) -> Result:
        window = self.make_detector().next_window
        ramp_windows = [0, 2, 5, 10, 20, 50, 100]
        detected_fractions = []
        for window_count in ramp_windows:
            duration = max(window_count * window, 1)
            detected_count = 0
            for seed in range(self.streams):
                start = 30 * window + seed
                ramp = Change(start, "ramp", (0, 1), 3.0, duration)
                stream = simulate_stream(start + duration + 5 * window, 10, [ramp], seed=seed)
                events = self.make_detector().update_many(stream.rows)
                detected_count += any(event.detected_at >= start for event in events)
            detected_fractions.append(detected_count / self.streams)
        return {"windows": ramp_windows, "found": detected_fractions}
