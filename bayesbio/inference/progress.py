"""How a running fit tells whoever is watching. Displaying it is the business of `report/`."""

import threading
import time

from .jobs import Job


class Progress:
    """Hears everything and shows nothing."""

    def begin(self, title: str) -> None:
        """A fit starts."""

    def stage(self, name: str) -> None:
        """A step of unknown length starts."""

    def advance(self, done: int, total: int) -> None:
        """So many of all the chains' iterations are done."""

    def notice(self, text: str) -> None:
        """Something that the user should read."""

    def end(self) -> None:
        """The fit is over, however it went."""


class NoticesOnly(Progress):
    """For work in the background, which must not move another fit's bar."""

    def __init__(self, shown: Progress) -> None:
        self.shown = shown

    def notice(self, text: str) -> None:
        self.shown.notice(text)


class ChainCounter:
    """Adds up the iterations of chains that run side by side, and reports ten times a second."""

    def __init__(self, job: Job, progress: Progress) -> None:
        self.progress, self.each = progress, job.warmup + job.settings.draws
        self.done, self.reported = [0] * job.settings.chains, 0.0
        self.lock = threading.Lock()

    def update(self, chain: int, done: int) -> None:
        self.done[chain], now = min(done, self.each), time.perf_counter()
        with self.lock:
            if now - self.reported > 0.1:
                self.reported = now
                self.progress.advance(sum(self.done), self.each * len(self.done))
