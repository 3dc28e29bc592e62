"""Run the command line in this process, as a user's shell would."""

import contextlib
import io
import json
from dataclasses import dataclass
from unittest import mock

from convproof.base.helpers import Helpers
from convproof.cli import execute


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _nobody(self, count):
    return contextlib.nullcontext()


def convproof(*arguments, helpers=False):
    """Starting `helpers` costs more than they save here, where all is imported already."""
    out, err = io.StringIO(), io.StringIO()
    argv = ["convproof", *map(str, arguments)]
    with (
        mock.patch("sys.argv", argv),
        contextlib.nullcontext() if helpers else mock.patch.object(Helpers, "hired", _nobody),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        code = execute()
    return Ended(code, out.getvalue(), err.getvalue())
