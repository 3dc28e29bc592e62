"""How long jobs tell their caller what they are doing. The library itself prints nothing."""


class Progress:
    """Ignores everything. Subclass it to show progress."""

    def say(self, message: str) -> None:
        """Something slow has begun, such as compiling."""

    def update(self, done: float, total: float) -> None:
        """`done` of `total` runs have been trained. A run that is under way counts in part."""


SILENT = Progress()
