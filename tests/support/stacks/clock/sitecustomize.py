"""On PYTHONPATH, this gives every process the stand-in's date, from a file."""

import atexit
import datetime as dt
import gc
import os
from pathlib import Path

from peerscope.core import clock

clock.now = lambda: dt.datetime.fromisoformat(Path(os.environ["TEST_CLOCK"]).read_text())

# A cycle starts some fifty interpreters. Each would spend a third of its imports, and most of its
# exit, looking for garbage among objects that last.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
