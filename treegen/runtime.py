"""Keep Ctrl-C working."""

import signal
import sys


def let_ctrl_c_end_a_wait() -> None:
    """Once Polars is loaded, a blocked read would resume after Ctrl-C."""
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)
