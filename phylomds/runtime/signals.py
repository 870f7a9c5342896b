"""Ending promptly on a signal, without leaving files or jobs behind.

A signal unwinds the main thread, like an interrupt. But Python cannot do that while the thread is
inside a kernel, so a watcher then does the cleaning up itself.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_GRACE_SECONDS = 0.3

_cleanups: list[Callable[[], object]] = []
_is_unwinding = threading.Event()


@contextmanager
def cleaning_up(cleanup: Callable[[], object]) -> Iterator[None]:
    """Call `cleanup` when the block ends, even if a signal ends the process inside a kernel."""
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        cleanup()
        _cleanups.remove(cleanup)


def exit_on_signals() -> None:
    """Let an interrupt, SIGTERM or SIGHUP end the process, with status 128 + its number."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # What nohup or a shell has told us to ignore stays ignored.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _unwind)
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    threading.Thread(target=_watch, args=(receiver,), daemon=True).start()


def _unwind(number: int, _: object) -> None:
    _is_unwinding.set()
    sys.exit(128 + number)


def _watch(receiver: socket.socket) -> None:
    number = receiver.recv(1)[0]
    if not _is_unwinding.wait(_GRACE_SECONDS):
        for cleanup in _cleanups[::-1]:
            with suppress(Exception):
                cleanup()
        os._exit(128 + number)
