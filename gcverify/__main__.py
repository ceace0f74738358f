"""The program. It takes charge of signals and streams before it loads anything slow."""

import gc
import signal
import sys

_INTERRUPTED = 130


def main() -> None:
    try:
        from gcverify.cli import signals, streams

        signals.install()
        streams.install()
        from gcverify.cli.main import main as run_command

        run_command()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        # Nothing is left to keep, and an exception during shutdown would print a traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        gc.freeze()  # Collecting numba's objects one by one at exit would take 0.3 s.


if __name__ == "__main__":
    main()
