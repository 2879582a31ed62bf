"""The wall clock that schedules crawls, and time helpers. It never dates a fact in the record."""

import datetime as dt


def now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def from_milliseconds(milliseconds: int) -> dt.datetime:
    return dt.datetime.fromtimestamp(milliseconds / 1000, dt.UTC)


def format_time(time: dt.datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
