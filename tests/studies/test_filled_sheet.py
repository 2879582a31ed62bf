from helpers import write
from peerscope.studies.filled_sheet import FilledSheet


def test_scores_in_full_width_or_scientific_format_are_plain_numbers(tmp_path):
    path = write(tmp_path / "sheet.csv", "code,score\na,\uff13\nb,8.00E+00")
    rows = FilledSheet(path, ("code", "score")).rows({"a", "b"})
    assert {code: row.cells["score"] for code, row in rows} == {"a": "3", "b": "8"}
