"""A progress bar on a terminal or in a notebook. Anywhere else only notices are shown."""

import html
import sys
from contextlib import suppress
from typing import Any

from ..inference.progress import Progress


class Notices(Progress):
    def notice(self, text: str) -> None:
        with suppress(OSError):  # a log on a full disk must not cost the results
            print(text, file=sys.stderr, flush=True)


class _Bar(Notices):
    title = ""

    def begin(self, title: str) -> None:
        self.title = title
        self.stage("starting")

    def stage(self, name: str) -> None:
        self.show(f"{self.title}: {name}", 0, None)

    def advance(self, done: int, total: int) -> None:
        self.show(f"{self.title}: sampling", done, total)

    def show(self, text: str, done: int, total: int | None) -> None:
        raise NotImplementedError


class TerminalBar(_Bar):
    def begin(self, title: str) -> None:
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
        )
        self.bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
        self.task = self.bar.add_task("", total=None)
        self.bar.start()
        super().begin(title)

    def show(self, text: str, done: int, total: int | None) -> None:
        self.bar.tasks[0].total = total  # `update` cannot make it unknown again
        self.bar.update(self.task, description=text, completed=done)

    def end(self) -> None:
        self.bar.stop()


class NotebookBar(_Bar):
    """One updatable output, which needs no widget extension."""

    handle: Any = None

    def show(self, text: str, done: int, total: int | None) -> None:
        amount = "" if total is None else f' value="{done}" max="{total}"'
        self._display(f"<progress{amount}></progress> {html.escape(text)}")

    def end(self) -> None:
        self._display("")

    def _display(self, markup: str) -> None:
        bundle = {"text/html": markup, "text/plain": ""}
        if self.handle is None:
            self.handle = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
        else:
            self.handle.update(bundle, raw=True)


def progress_display(wanted: bool = True) -> Progress:
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    if wanted and hasattr(shell, "kernel"):
        return NotebookBar()
    return TerminalBar() if wanted and sys.stderr.isatty() else Notices()
