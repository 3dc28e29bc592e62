"""How long jobs tell their caller what they are doing. The library itself prints nothing."""

from collections.abc import Callable

from convproof.base.errors import InputError


class Progress:
    """Ignores everything. Subclass it to show progress."""

    def say(self, message: str) -> None:
        """Something slow has begun, such as compiling."""

    def update(self, done: float, total: float) -> None:
        """`done` of `total` runs have been trained. A run that is under way counts in part."""

    def shifted(self, done: float, total: float) -> "Progress":
        """The progress of a part of the job that begins once `done` of `total` are done."""
        return _Shifted(self, done, total)

    def silent(self) -> "Progress":
        """For a side job: its messages pass, and its count does not."""
        return _Shifted(self, 0, 0)

    def restarted(self) -> "Progress":
        """For a long side job, which shows its own count from zero."""
        return self


class _Shifted(Progress):
    def __init__(self, whole: Progress, done: float, total: float) -> None:
        self.whole, self.done, self.total = whole, done, total

    def say(self, message: str) -> None:
        self.whole.say(message)

    def update(self, done: float, total: float) -> None:
        if self.total:
            self.whole.update(self.done + done, self.total)

    def restarted(self) -> Progress:
        return self.whole.restarted()


class Preceded(Progress):
    """Calls `work` before it passes anything on. If that raises, the job ends.

    Training reports every few milliseconds, and its other threads go on while it does.
    """

    def __init__(self, whole: Progress, work: Callable[[], object]) -> None:
        self.whole, self.work = whole, work

    def say(self, message: str) -> None:
        self.work()
        self.whole.say(message)

    def update(self, done: float, total: float) -> None:
        self.work()
        self.whole.update(done, total)


SILENT = Progress()


def check_progress(progress: Progress) -> Progress:
    if not isinstance(progress, Progress):
        raise InputError(
            f"progress is {progress!r}. Leave it out, or give an instance of a subclass of "
            "convproof.Progress."
        )
    return progress
