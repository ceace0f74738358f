"""Ctrl-C and SIGTERM, which can arrive where a library garbles or drops their exception."""

import _thread
import signal
import sys
import threading

from gcverify.core.budget import stop_on_sigterm

_SECONDS_TO_LEAVE_A_CALLBACK = 0.05

received = False
"""Whether one has come. NumPy, for one, reports it as an ImportError if it was still loading."""


def install() -> None:
    stop_on_sigterm()
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is signal.default_int_handler:
            signal.signal(number, _interrupt)
    sys.unraisablehook = _interrupt_again


def _interrupt(*_: object) -> None:
    global received
    received = True
    raise KeyboardInterrupt


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception in a finaliser or a callback from C, as numba's compiler makes."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        again = _thread.interrupt_main
        threading.Timer(_SECONDS_TO_LEAVE_A_CALLBACK, again, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)
