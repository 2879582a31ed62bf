"""Choosing, among the lines that look like numbered headings, those that make an outline."""

from dataclasses import dataclass

from peerscope.documents.labels import roman_value

LETTERS_START = 100
"""Sections A, B and so on count from here, so that they follow every numbered one."""
_COST_OF_A_GAP = 0.7
"""A skipped number costs a little less than a clear heading weighs."""

Number = tuple[int, ...]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int
    first: int
    last: int
    """With `first`, it gives the lines that the heading takes."""
    rest: str = ""
    """This is the text that the converter ran on in the heading's last line."""
    number: Number = ()
    weight: float = 1
    """It says how much the line looks like a heading."""


def section_number(printed: str, *, is_roman: bool = False) -> Number:
    """`is_roman` settles whether "I" and "V" are numerals or letters."""
    first, *others = printed.split(".")
    if first.isdecimal():
        value = int(first)
    elif (is_roman or len(first) > 1) and set(first) <= set("IVX"):
        value = roman_value(first)
    else:
        value = LETTERS_START + 1 + ord(first) - ord("A")
    return (value, *map(int, others))


def best_outline(candidates: list[Heading], start: Number) -> list[Heading]:
    """Chooses the rising run of numbers that has the most weight and skips the fewest."""
    best: dict[Number, tuple[float, list[Heading]]] = {start: (0, [])}
    for heading in candidates:
        before = [
            (score - _skipped(number, heading.number) * _COST_OF_A_GAP, outline)
            for number, (score, outline) in best.items()
            if number < heading.number and not (outline and outline[-1].last >= heading.first)
        ]
        if not before:
            continue
        score, outline = max(before, key=lambda scored: scored[0])
        if score + heading.weight > best.get(heading.number, (-1, []))[0]:
            best[heading.number] = score + heading.weight, [*outline, heading]
    return max(best.values(), key=lambda scored: scored[0])[1]


def _skipped(before: Number, after: Number) -> int:
    """Counts the headings that would have to stand between two numbers."""
    if before[0] < LETTERS_START < after[0]:
        before = (LETTERS_START,)
    padded = (*before, 0, 0, 0)
    depth = next((at for at, value in enumerate(after) if value != padded[at]), len(after) - 1)
    return max(after[depth] - padded[depth] - 1, 0) + sum(after[depth + 1 :])
