"""Files past the stated limits, each read by a process whose memory is capped."""

import cProfile
import gzip
import resource
import subprocess
import sys

import openpyxl
import pytest

from helpers import command, comment, environment, review, submission, write_notes
from peerscope import Corpus

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap")
CAP = 3 << 30


def capped(*words, cwd):
    done = subprocess.run(
        command(*words),
        cwd=cwd,
        env=environment(OMP_NUM_THREADS="1"),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
    )
    assert "Traceback" not in done.stderr
    return done.returncode, " ".join(done.stderr.split())


def eight_gigabytes(opening, piece):
    return gzip.compress(opening) + gzip.compress(piece * ((1 << 23) // len(piece))) * 1024


IMPORT = ("import", "--venue", "iclr2021")
PAST_A_LIMIT = {
    "table": (IMPORT, "t.csv", lambda: eight_gigabytes(b"id,label\n", b"a,accept\n"), "1,024 MiB"),
    "line": (IMPORT, "t.jsonl", lambda: eight_gigabytes(b'{"id": "', b"a"), "1,024 MiB"),
    "array": (IMPORT, "t.json", lambda: eight_gigabytes(b"[\n", b"{},\n"), "1,024 MiB"),
    "deep json": (IMPORT, "t.json", lambda: b'{"a":' * 500 + b"1" + b"}" * 500, "nested"),
    "deeper json": (IMPORT, "t.json", lambda: b"[" * 10**6 + b"]" * 10**6, "nested"),
    "long manifest": (IMPORT, "m.toml", lambda: b"# a remark\n" * 10**5, "1 MiB"),
    "deep manifest": (IMPORT, "m.toml", lambda: b"a = " + b"[" * 10**4 + b"]" * 10**4, "nested"),
    "deep recipe": (("train",), "r.toml", lambda: b"a = " + b"[" * 10**4 + b"]" * 10**4, "nested"),
    "reviews": (("advise",), "r.txt", lambda: eight_gigabytes(b"Rating: 5\n", b"Fine. "), "MiB"),
}


@pytest.mark.long
@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_by_name(tmp_path, case):
    words, name, content, message = PAST_A_LIMIT[case]
    (tmp_path / name).write_bytes(content())
    status, error = capped(*words, name, cwd=tmp_path)
    assert status == 2 and name in error and message in error


def test_a_stray_cell_in_a_workbooks_far_corner_costs_no_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "label"])
    book.active.append(["a", "accept"])
    book.active["XFD100000"] = " "
    book.save(tmp_path / "t.xlsx")
    assert capped(*IMPORT, "t.xlsx", cwd=tmp_path)[0] == 0
    assert Corpus(tmp_path / "peerscope-workspace").table("papers")["paper_id"].tolist() == ["a"]


def test_a_chain_of_replies_takes_work_in_proportion_to_its_length(tmp_path):
    def calls(length):
        chain = [comment(f"c{n}", "a", f"c{n - 1}") for n in range(1, length)]
        notes = [submission("a"), review("c0", "a", 5, readers=[]), *chain]
        corpus, profile = Corpus(tmp_path / str(length)), cProfile.Profile()
        profile.runcall(corpus.import_paths, write_notes(tmp_path / "notes.jsonl", *notes))
        assert set(corpus.table("comments")["review_id"]) == {"c0"}
        assert profile.runcall(corpus.visible, "comments").empty
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(1000) < 2.2 * calls(500)
