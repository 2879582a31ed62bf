"""Time helpers, and the wall clock that schedules crawls but never dates the stored raw data."""

import datetime as dt


def now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def from_milliseconds(milliseconds: int) -> dt.datetime:
    return dt.datetime.fromtimestamp(milliseconds / 1000, dt.UTC)


def format_time(time: dt.datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
