"""Run the command line in this process, as a user's shell would."""

import contextlib
import io
import json
from dataclasses import dataclass
from unittest import mock

from convproof.cli import main


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def convproof(*arguments):
    out, err, code = io.StringIO(), io.StringIO(), 0
    argv = ["convproof", *map(str, arguments)]
    with (
        mock.patch("sys.argv", argv),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code
    return Ended(code, out.getvalue(), err.getvalue())
