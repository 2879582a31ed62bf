"""What a spreadsheet does to a table: ids turned into numbers, and rows that sum up."""

import re
from collections.abc import Mapping

# An id that starts with "-" is taken for a formula and saved as "#NAME?". A long number is
# rounded to "1.2E+11", and "3-12" becomes a date.
_SPOILT_ID = re.compile(
    r"#.*|.*\s.*|-?\d([.,]\d+)?E\+\d+|-?\d[.,]\d+E-?\d+"
    r"|\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(-\d\d)?",
    re.IGNORECASE | re.DOTALL,
)
_SUMMARY = (
    r"((grand|sub|overall|column)[ -]?)?(totals?|sums?|averages?|avg|means?|median|count|std|stdev"
    r"|minimum|maximum|min|max|overall|summe|gesamt(ergebnis)?|mittelwert|moyenne|somme|promedio"
    r"|合计|总计|平均值?)"
)
_COUNTED = r"(of |all )*(papers|submissions|rows|ratings?|scores?|accepted|reviews)"
_TOTAL = re.compile(rf"\W*({_SUMMARY}[ /&]*)+({_COUNTED})?\W*(\(.*\)|[:=] *\d.*)?", re.IGNORECASE)


def is_spoilt_id(cell: str) -> bool:
    return bool(_SPOILT_ID.fullmatch(cell))


def restored_id(cell: str) -> str:
    """Undo the marks that keep an id as text, and the `.0` of a column of floats."""
    return re.sub(r'^(?:="(.*)"|(\d+)[.,]0)$', r"\1\2", cell).removeprefix("'").removeprefix("=")


def is_total(cells: Mapping[str, str], by_role: Mapping[str, str]) -> bool:
    """Tell whether a row is a total or a mean: such a word stands where its paper is named."""
    names = (by_role.get(role, "") for role in ("paper_id", "url", "file", "title"))
    return bool(_TOTAL.fullmatch(next(filter(None, (*names, *cells.values())), "")))
