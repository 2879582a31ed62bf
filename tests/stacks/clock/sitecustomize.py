"""On PYTHONPATH, this gives every process the stand-in's date, from a file."""

import datetime as dt
import os
from pathlib import Path

from peerscope.core import clock

clock.now = lambda: dt.datetime.fromisoformat(Path(os.environ["TEST_CLOCK"]).read_text())
