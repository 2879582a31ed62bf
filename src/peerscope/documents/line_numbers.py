"""Margin line numbers that a converter has mixed into the text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from peerscope.documents.blocks import Block

_PADDED = re.compile(r"0(?<![\w.,]0)\d\d(?!\w|[.,]\d)")
_NUMBER = re.compile(r"(?<![^\s$])(\*\*)?(\d{3,4})(?:\*\*)?(?!\S)[ \t]*")
_NEIGHBOURS = 6


class _Number(NamedTuple):
    value: int
    is_marked: bool
    """It opens a line, or is bold."""


def counts_lines(text: str) -> bool:
    """A paper has line numbers if its opening counts 001, 002 and so on."""
    padded = set(map(int, _PADDED.findall(text[:40_000])))
    return sum(number + 1 in padded for number in padded) >= 8


def without_line_numbers(blocks: list[Block]) -> list[Block]:
    if not counts_lines(" ".join(block.text for block in blocks[:400])):
        return blocks
    verdicts = _are_line_numbers(
        [
            _Number(int(m[2]), bool(m[1]) or b.text[m.start() - 1 : m.start()] in ("", "\n"))
            for b in blocks
            for m in _NUMBER.finditer(b.text)
        ]
    )
    return [
        replace(block, text=_NUMBER.sub(lambda m: "" if next(verdicts) else m[0], block.text))
        for block in blocks
    ]


def _are_line_numbers(numbers: list[_Number]) -> Iterator[bool]:
    """Each is used once, near others of its page; where a value occurs twice, the marked one."""
    marked, used = {number.value for number in numbers if number.is_marked}, set()
    for at, (value, is_marked) in enumerate(numbers):
        near = numbers[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]
        fits = any(0 < abs(other.value - value) <= 2 + 8 * is_marked for other in near)
        is_one = fits and value not in used and (is_marked or value not in marked)
        if is_one:
            used.add(value)
        yield is_one
