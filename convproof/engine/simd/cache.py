"""Compile a generated module, and keep its machine code on disk.

Numba's own cache key leaves out JIT options and callees in other files, so it can return stale
code. Hence each kernel is a module of its own with one signature, named by a hash of everything
that shapes it. Numba also runs a damaged file without a look, so a checksum is kept beside it.
"""

import hashlib
import os
import sys
import tempfile
import threading
from collections.abc import Mapping
from concurrent.futures import wait
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import llvmlite
import numba
from filelock import FileLock
from llvmlite import binding

from convproof.base.cache_folder import cache_folder
from convproof.base.helpers import COMPILERS
from convproof.base.progress import SILENT, Progress
from convproof.base.stack import with_room
from convproof.engine.simd.options import JIT_OPTIONS
from convproof.engine.simd.vectors import CPU_FEATURES
from convproof.model import batches

Kernel = Any  # a Numba dispatcher

_LOADED: dict[Any, Kernel] = {}
_LOCK = threading.Lock()
_PATIENCE = 20  # seconds, with another process that is compiling the same kernel


@cache
def engine_digest() -> str:
    """A hash of the engine's source, the compiler and the processor."""
    digest = hashlib.sha256()
    for path in [*sorted(Path(__file__).parents[1].rglob("*.py")), Path(batches.__file__)]:
        digest.update(path.read_bytes())
    cpu = numba.config.CPU_NAME or binding.get_host_cpu_name()
    tools = numba.__version__, llvmlite.__version__, sys.implementation.cache_tag
    digest.update(repr((tools, cpu, CPU_FEATURES)).encode())
    return digest.hexdigest()


def load(source: str, signature: Any, hooks: Mapping[str, Any], progress: Progress) -> Kernel:
    """The function `entry` of `source`, compiled for the argument types in `signature`.

    `hooks` are users' functions that the source names. No hash covers what those may refer to, so
    a kernel that has any is kept in memory only.
    """
    key = source, *hooks.values()
    with _LOCK:
        if key not in _LOADED:
            _LOADED[key] = _load(source, signature, hooks, progress)
        return _LOADED[key]


def is_new(source: str) -> bool:
    """Whether it has yet to be compiled."""
    return not ((source,) in _LOADED or os.path.exists(_path(source)))  # noqa: PTH110 (never raises)


def load_all(signatures: Mapping[str, Any], progress: Progress) -> list[Kernel]:
    """`load` for each source. Numba compiles one at a time, so a helper takes every other new one.

    The helper has yet to import Numba, so the quicker of two should come first.
    """
    new = [each for each in signatures.items() if is_new(each[0])]
    orders = [COMPILERS.order(_store, each) for each in new[:-1:2]]
    for each in new[1::2]:
        load(*each, {}, progress)
    wait(orders)
    return [load(*each, {}, progress) for each in signatures.items()]


def _store(wanted: tuple[str, Any]) -> None:
    load(*wanted, {}, SILENT)


def _path(source: str) -> Path:
    name = "convproof_" + hashlib.sha256((engine_digest() + source).encode()).hexdigest()[:32]
    return cache_folder() / name / f"{name}.py"


def _load(source: str, signature: Any, hooks: Mapping[str, Any], progress: Progress) -> Kernel:
    name = (path := _path(source)).stem
    module = sys.modules[name] = ModuleType(name)  # Numba finds a cached function's globals there
    vars(module).update(hooks)
    exec(compile(source, path, "exec"), vars(module))
    kernel, files = _dispatcher(module, cache=False), None
    with ExitStack() as held:
        if not hooks:
            with suppress(OSError, RuntimeError):  # nowhere to write, in Python's words and Numba's
                _write(path, source)
                cached = _dispatcher(module, cache=True)
                kernel, files = cached, _Files.checked(Path(cached.stats.cache_path), name, held)
        if files is None or not files.paths():
            progress.say("Compiling a kernel for this kind of network and method (a few seconds)")
        with suppress(OSError):  # a full disk: the kernel is compiled before it is saved
            with_room(partial(kernel.compile, signature))
            if files is not None and kernel.stats.cache_misses:
                files.seal()
    kernel.disable_compile()
    # Passed to another kernel, it is looked up at each call, by a hash of all its argument types.
    (compiled,) = kernel.overloads.values()
    kernel.get_compile_result = lambda signature: compiled
    return kernel


def _dispatcher(module: ModuleType, cache: bool) -> Kernel:
    kernel = numba.njit(module.entry, nogil=True, cache=cache, **JIT_OPTIONS)
    # Before it reads a stored kernel, Numba imports all that it can compile, with SciPy's LAPACK,
    # and builds its allocator. That takes longer than the reading, and kernels use none of it.
    if hasattr(kernel._cache, "_load_overload"):
        kernel._cache.load_overload = partial(_read, kernel._cache)
    return kernel


def _read(stored: Any, signature: Any, context: Any) -> Any:
    with suppress(OSError):  # on Windows, another process may hold the file
        return stored._load_overload(signature, context)


class _Files:
    """What Numba has stored for one kernel, with its checksum."""

    def __init__(self, place: Path, name: str) -> None:
        self.place, self.name, self.seal_path = place, name, place / f"{name}.sha256"

    @classmethod
    def checked(cls, place: Path, name: str, held: ExitStack) -> "_Files":
        """The files, which are removed unless they are as they were sealed.

        If there is no seal yet, a lock is `held`, so that other processes wait for this one's work.
        """
        files = cls(place, name)
        if not files.seal_path.exists():
            with suppress(OSError, NotImplementedError):  # too long a wait, or no locks there
                held.enter_context(FileLock(place / f"{name}.lock", _PATIENCE))
        if not (files.seal_path.exists() and files.seal_path.read_bytes() == files.checksum()):
            for path in files.paths():
                path.unlink(missing_ok=True)
        return files

    def paths(self) -> list[Path]:
        return sorted(self.place.glob(f"{self.name}.*.nb[ci]"))

    def checksum(self) -> bytes:
        return hashlib.sha256(b"".join(path.read_bytes() for path in self.paths())).digest()

    def seal(self) -> None:
        self.seal_path.write_bytes(self.checksum())


def _write(path: Path, source: str) -> None:
    """Numba drops its cache when the file's time changes, so a file that exists is left alone."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            file.write(source)
        Path(file.name).replace(path)
