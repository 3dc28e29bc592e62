"""Run the command line in this process, as a user's shell would."""

import contextlib
import io
import json
from dataclasses import dataclass
from unittest import mock

from convproof.cli import execute


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def convproof(*arguments):
    out, err = io.StringIO(), io.StringIO()
    argv = ["convproof", *map(str, arguments)]
    with (
        mock.patch("sys.argv", argv),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        code = execute()
    return Ended(code, out.getvalue(), err.getvalue())
