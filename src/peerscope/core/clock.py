"""The time by which the cycle is watched. It dates no fact in the record."""

import datetime as dt


def now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def moment(milliseconds: int) -> dt.datetime:
    return dt.datetime.fromtimestamp(milliseconds / 1000, dt.UTC)


def shown(time: dt.datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
