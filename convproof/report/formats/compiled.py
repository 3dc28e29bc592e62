"""Keep compiled templates on disk, since compiling them takes longer than filling them."""

import hashlib
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from convproof.base.cache_folder import cache_folder


class CompiledTemplates(jinja2.BytecodeCache):
    """Jinja checks a template's text and Python's version. `options` is all else that shapes it.

    Damaged bytecode could crash the process, so each file begins with a checksum.
    """

    def __init__(self, options: bytes) -> None:
        self.salt = jinja2.__version__.encode() + options

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            checksum, _, code = self._path(bucket).read_bytes().partition(b"\n")
            if checksum == self._checksum(code):
                bucket.bytecode_from_string(code)

    def dump_bytecode(self, bucket: Bucket) -> None:
        path, code = self._path(bucket), bucket.bytecode_to_string()
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self._checksum(code) + b"\n" + code)

    def _path(self, bucket: Bucket) -> Path:
        return cache_folder() / "templates" / bucket.key

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self.salt + code).hexdigest().encode()
