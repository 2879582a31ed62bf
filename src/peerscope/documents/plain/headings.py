"""Find the headings among a text's lines, by their numbers, their capitals and their words."""

import re
from collections.abc import Iterator
from itertools import pairwise

from peerscope.documents.numbering import (
    LETTERS_START,
    Heading,
    best_outline,
    section_number,
)
from peerscope.documents.patterns import CAPTION, REFERENCES
from peerscope.documents.plain.lines import Line
from peerscope.documents.plain.prose import is_in_capitals, is_prose

_NUMBER = r"(?:[1-9]\d?|[IVX]{1,4}(?=\.(?!\d))|[A-Z])(?:\.\d{1,2}){0,3}"
_NUMBERED = re.compile(rf"({_NUMBER})(\.?)(?: (.+))?")
_NEXT_HEADING = re.compile(r" (?=(?:\d{1,2}|[A-Z])(?:\.\d{1,2}){1,3} [A-Z]{2})")
_CAPITALS = re.compile(r"(?:[^a-z ]+(?: |$))+")
_SENTENCE_OPENER = re.compile(r"(?: (?:A|I|\W|\(\w\)|\d\.))+$")
_THREE_CAPITALS = re.compile(r"[A-Z]{3}")
_TITLE_IN_CAPITALS = re.compile(r"(?=.*[A-Z]{6})[A-Z]{2}[A-Z\d ,:&?'-]{4,90}")
_LOOSE_NUMBER = re.compile(r"(?:[1-9]|1[0-2])(?:\.[1-9])?|[A-H]\.[1-9]")
_MEASUREMENT = re.compile(r"\d\.\d.* \d|\d \d|[=%]")
_TITLE = re.compile(r"(?:[A-Z]|\d[A-Z]|[a-z]-[A-Z])(?=.*[a-z]{2})(?:(?!\. )[^=;\[]){2,90}(?<![,.])")
_STANDARD = re.compile(
    r"(?:references?|bibliography|acknowledge?ments?|appendix|appendices"
    r"|(?:ethics|reproducibility|impact) statement|author contributions)[.:]?"
    r"|(?:appendix|supplementa(?:ry|l) (?:materials?|information))"
    r"(?: [A-Z\d]{1,3})?(?:(?:[.:]| [-\u2013\u2014])? (?-i:[A-Z])[^.,]{3,90})?",
    re.IGNORECASE,
)
_STANDARD_RUN_IN = re.compile(
    r"(REFERENCES|ACKNOWLEDGE?MENTS?|APPENDIX(?= [A-Z](?:\.1)? [A-Z]{3})) (.+)"
)
_USUAL_SECTION = re.compile(
    r"introduction|background|related works?|(?:materials and )?methods?|methodology|experiments"
    r"|results(?: and discussion)?|discussion|conclusions?(?: and future work)?",
    re.IGNORECASE,
)


def split_headings(lines: list[Line]) -> list[Line]:
    """Start a new line where a subsection's heading runs on from the heading before it."""
    split_lines = []
    for line in lines:
        while (
            line.text[:8].isupper()
            and (match := _NEXT_HEADING.search(line.text, 6, 150))
            and line.text[: match.start()].isupper()
        ):
            split_lines.append(line._replace(text=line.text[: match.start()]))
            line = line._replace(text=line.text[match.end() :])
        split_lines.append(line)
    return split_lines


def find_headings(lines: list[Line]) -> list[Heading]:
    """Return the headings in order. Numbered lines count only if their numbers form an outline."""
    standard = list(_standard_headings(lines))
    in_capitals = any(
        line.text.isupper() and line.text.endswith(("INTRODUCTION", "REFERENCES")) for line in lines
    ) and not any(line.text.endswith("1 Introduction") for line in lines)
    end = next((h.first for h in standard if _ends_main_text(h.text)), len(lines))
    candidates = [
        heading
        for i in range(len(lines))
        if (heading := _numbered_heading(lines, i, in_capitals=in_capitals, in_main_text=i < end))
    ]
    candidates = sorted([*candidates, *_pair_loose_numbers(lines)], key=lambda h: h.first)
    main = best_outline([h for h in candidates if h.first < end], (0,))
    if sum(heading.number[0] < LETTERS_START for heading in main) < 2:
        main = [heading for heading in main if heading.number[0] < LETTERS_START]
    last = main[-1].number[:1] if main else (0,)
    appended = [h for h in candidates if h.first > end]
    appendix = max((best_outline(appended, start) for start in (last, (0,))), key=len)
    unnumbered = _unnumbered_headings(
        lines, in_capitals=in_capitals, has_outline=len(main) > 2, end=end
    )
    by_line: dict[int, Heading] = {}
    for heading in (*main, *appendix, *standard, *unnumbered):
        taken = range(heading.first, heading.last + 1)
        if not any(i in by_line for i in taken):
            by_line.update(dict.fromkeys(taken, heading))
    return [heading for i, heading in sorted(by_line.items()) if i == heading.first]


def _ends_main_text(heading: str) -> bool:
    return bool(REFERENCES.match(heading)) or heading.lower().startswith(("append", "supplem"))


def _standard_headings(lines: list[Line]) -> Iterator[Heading]:
    """Yield the headings that need no number: references, acknowledgements and the like."""
    headings = []
    for i, line in enumerate(lines):
        text = line.text
        if text[0] not in "RBAEIS":
            continue
        if run_in := _STANDARD_RUN_IN.match(text):
            headings.append(Heading(run_in[1], 1, i, i, run_in[2]))
        elif _STANDARD.fullmatch(text) and (text.isupper() or _stands_alone(lines, i)):
            headings.append(Heading(text, 1, i, i))
        elif text.startswith(("APPENDIX", "SUPPLEMENTA")) and (capitals := _CAPITALS.match(text)):
            title = _SENTENCE_OPENER.sub("", capitals[0].rstrip())
            headings.append(Heading(title, 1, i, i, text[len(title) :].strip()))
    # A table may have a column "Reference", or a cell that points to an appendix.
    lists = [h for h in headings if REFERENCES.match(h.text) and _opens_a_list(lines, h)]
    best = min(lists, key=lambda h: (h.text.lower() == "reference", h.first), default=None)
    for heading in headings:
        if REFERENCES.match(heading.text):
            if heading is best or (heading in lists and heading.text == "REFERENCES"):
                yield heading
        elif (
            heading.text.isupper()
            or not best
            or heading.first > best.first
            or not _ends_main_text(heading.text)
            or (heading.text == "Appendix" and not best.text.isupper())
        ):
            yield heading


def _opens_a_list(lines: list[Line], heading: Heading) -> bool:
    following = [heading.rest, *(line.text for line in lines[heading.last + 1 : heading.last + 9])]
    return heading.text == "REFERENCES" or bool(re.search(r"(19|20)\d\d", " ".join(following)))


def _stands_alone(lines: list[Line], i: int) -> bool:
    """Return False if a line such as "Appendix B" is only the end of a wrapped sentence."""
    before = lines[i - 1].text if i else ""
    is_wrapped = not lines[i].after_gap and before[-1:].islower() and " " in before[-20:]
    return not is_wrapped and not lines[i].text.endswith(".")


def _numbered_heading(
    lines: list[Line], i: int, *, in_capitals: bool, in_main_text: bool
) -> Heading | None:
    """Return the candidate heading that starts with a section number at line `i`, if any."""
    match = _NUMBERED.fullmatch(lines[i].text)
    if not match:
        return None
    printed, dot, text = match.groups()
    last = i
    if text is None:  # Poppler gives the number a line of its own.
        if i + 1 == len(lines) or lines[i + 1].page != lines[i].page:
            return None
        last, text = i + 1, lines[i + 1].text
    number = section_number(printed, is_roman=bool(dot) and in_main_text)
    capitals = _CAPITALS.match(text)
    title = capitals[0].rstrip() if capitals else ""
    if len(text) < 90 and is_in_capitals(text) and not re.search(" [A-Z]?[a-z]+( |$)", text):
        title = text
    elif title != text:
        title = _SENTENCE_OPENER.sub("", title)
    rest = text[len(title) :].strip()
    if _THREE_CAPITALS.search(title) and not (rest[:1].islower() and len(title) < 12):
        weight = 1.0 if in_capitals and len(title) > 5 else 0.6
        if _MEASUREMENT.search(title) or (number[0] > LETTERS_START and rest[:1].islower()):
            return None
        if not rest and last + 1 < len(lines) and _continues(title, lines[last + 1]):
            last += 1
            title = f"{title}\n{lines[last].text}"
    elif _TITLE.fullmatch(text) and not (CAPTION.match(text) or _MEASUREMENT.search(text)):
        is_lettered = number[0] > LETTERS_START
        if (in_capitals and not _THREE_CAPITALS.match(text)) or (
            is_lettered and (in_main_text or "," in text)
        ):
            return None
        title, rest, weight = text, "", 0.5 if dot or len(text) > 60 else 0.8
    else:
        return None
    if any(is_prose(text) for text in (rest, *(line.text for line in lines[last + 1 : last + 4]))):
        weight += 0.5
    return Heading(f"{printed}{dot} {title}", len(number), i, last, rest, number, weight)


def _pair_loose_numbers(lines: list[Line]) -> Iterator[Heading]:
    """Pair each heading with every lone number on its page, since `pdftotext` may separate them."""
    if not any(line.text == "INTRODUCTION" for line in lines):
        return
    loose: dict[int | None, dict[str, None]] = {}
    for line in lines:
        if _LOOSE_NUMBER.fullmatch(line.text):
            loose.setdefault(line.page, {})[line.text] = None
    for i, (text, page, _) in enumerate(lines):
        if not (page and text.isupper() and _TITLE_IN_CAPITALS.fullmatch(text)):
            continue
        if not _STANDARD.fullmatch(text) and any(is_prose(x.text) for x in lines[i + 1 : i + 4]):
            for printed in loose.get(page, ()):
                number = section_number(printed)
                yield Heading(f"{printed} {text}", len(number), i, i, "", number, 0.6)


def _continues(title: str, line: Line) -> bool:
    """Return whether a long heading in capitals is wrapped onto this line."""
    is_full = len(title) > 50 or title.endswith("-")
    return (
        is_full
        and line.text.isupper()
        and not line.after_gap
        and not _NUMBERED.fullmatch(line.text)
    )


def _unnumbered_headings(
    lines: list[Line], *, in_capitals: bool, has_outline: bool, end: int
) -> Iterator[Heading]:
    """Yield lines before prose that are in capitals or, without an outline, usual section names."""
    for i, (line, following) in enumerate(pairwise(lines)):
        text = line.text
        if not 5 < len(text) < 90:
            continue
        is_usual = not has_outline and text[0].isupper() and _USUAL_SECTION.fullmatch(text)
        is_set_off = (
            in_capitals
            and text.isupper()
            and _TITLE_IN_CAPITALS.fullmatch(text)
            and following.text[0].isupper()
            and lines[i - 1].text.endswith(".")
        )
        if (is_usual or is_set_off) and is_prose(following.text):
            yield Heading(text, 2 if has_outline and i < end else 1, i, i)
