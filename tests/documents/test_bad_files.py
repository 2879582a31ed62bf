import gzip
import json
import random
import time
import zlib
from pathlib import Path

import psutil
import pytest
from reportlab import rl_config
from reportlab.lib.pdfencrypt import StandardEncryption

import pdfs
from helpers import column, peerscope, write
from pdfs import plain, save, whole_paper
from peerscope import Corpus, PeerscopeError, read_document
from peerscope.core import workers
from peerscope.core.workers import ResourceLimits, WorkerFailure, run_isolated


@pytest.fixture
def act(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))

    def run(actions, count=1, seconds=60, **extra):
        items = ({"how": how, **extra} for how in actions)
        return run_isolated("trouble:act", items, count, ResourceLimits(seconds, 0.3))

    return run


def extracted(*words, status=0):
    done = peerscope("extract", *words, "--json", status=status)
    return {Path(row["file"]).stem: row for row in map(json.loads, done.stdout.splitlines())}


def costly(operator, times):
    """A small PDF whose one page repeats an operator."""
    stream = zlib.compress(operator * times)
    return (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R>>endobj\n"
        b"4 0 obj<</Length %d/Filter/FlateDecode>>stream\n%b\nendstream endobj\n"
        b"trailer<</Root 1 0 R>>\n%%%%EOF"
    ) % (len(stream), stream)


def test_each_bad_file_gets_its_own_reason_and_the_batch_goes_on(tmp_path):
    bad = {
        "encrypted": plain(["Text"], encrypt="password"),
        "truncated": whole_paper()[:-400],
        "damaged": b"%PDF-1.4\nnothing\n%%EOF",
        "scan": pdfs.scan(),
        "blank": plain([]),
        "empty": b"",
        "not a PDF": b"<html>Please log in</html>",
        "1,001 pages": plain(*[["Text"]] * 1001),
        "256 MiB": gzip.compress(b"%PDF-" + bytes(257 << 20), 1),
        "not laid out as MinerU": b'[{"type": "text", "page_idx": "one"}]',
    }
    for reason, content in {**bad, "good": whole_paper()}.items():
        save(tmp_path, content, f"{reason}.pdf")
    rows = extracted(tmp_path, tmp_path / "no such file.pdf", status=1)
    assert rows.pop("good")["section_count"] == 3
    assert len({row["error"] for row in rows.values()}) == len(bad) + 1
    for reason, row in rows.items():
        assert set(row) == {"file", "error"} and reason in row["error"]


def test_the_library_names_the_file_and_reads_one_that_only_forbids_copying(tmp_path):
    with pytest.raises(PeerscopeError, match=r"paper\.pdf: it is empty"):
        read_document(save(tmp_path, b""))
    guarded = plain(["On Things"], encrypt=StandardEncryption("", "owner", canCopy=0))
    assert read_document(save(tmp_path, guarded)).title == "On Things"


def test_seeded_mutations_give_a_document_or_a_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(rl_config, "pageCompression", 0)
    originals = [whole_paper(), whole_paper(columns=2, numbers="lines")]
    for seed in range(300):
        rng, content = random.Random(seed), bytearray(originals[seed % 2])
        for _ in range(rng.choice([1, 10, 100, 400])):
            at = rng.randrange(10, len(content) - 10)
            new = rng.choice([rng.randbytes(3), b"0 ", b"-", b"9e9", b"99999999", b"", b") Tj ("])
            content[at : at + rng.choice([len(new), 1, 20])] = new
        save(tmp_path, content, f"{seed}.pdf")
    done = peerscope("extract", tmp_path, "--json", status=1)
    rows = list(map(json.loads, done.stdout.splitlines()))
    errors = [row["error"] for row in rows if "error" in row]
    assert len(rows) == 300 and len(errors) < 150
    assert [error for error in errors if not error.startswith("it ")] == []


def test_a_pdf_that_exhausts_time_or_memory_costs_only_itself(tmp_path):
    save(tmp_path, costly(b"0 0 9 9 re f ", 8_000_000), "a.pdf")
    save(tmp_path, whole_paper(), "b.pdf")
    for cap, reason in (("--max-memory=0.3", "0.3 GB"), ("--timeout=2", "2 s")):
        rows = extracted(tmp_path, "--workers=1", "--max-memory=20", cap, status=1)
        assert rows["a"]["error"].endswith(f"more than the limit of {reason}")
        assert rows["b"]["references"] == 5


def test_the_record_tries_a_stopped_file_again_when_the_caps_change(corpus, tmp_path):
    corpus.import_paths(save(tmp_path, whole_paper(), "good.pdf"), venue="iclr2025")
    save(tmp_path, costly(b"0 0 9 9 re f ", 400_000), "heavy.pdf")
    corpus.import_paths(tmp_path / "heavy.pdf", venue="iclr2025")
    errors = []
    for gigabytes in (0.1, 4):
        write(corpus.workspace.root / "peerscope.toml", f"extraction.max_memory_gb = {gigabytes}")
        errors.append(column(Corpus(corpus.workspace.root).table("documents"), "paper_id", "error"))
    assert errors == [
        {"good": None, "heavy": "the parser needed more than the limit of 0.1 GB"},
        {"good": None, "heavy": "it has no text: its pages are blank"},
    ]


@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ("hang", "took more than the limit of 2 s"),
        ("crash", "crashed"),
        ("grow", "needed more than the limit of 0.3 GB"),
        ("raise", "failed (KeyError('odd'))"),
    ],
)
def test_a_worker_in_trouble_loses_one_item(act, how, reason):
    results = list(act(["a", how, "b", "c"], count=2, seconds=2 if how == "hang" else 60))
    assert results.pop(1) == WorkerFailure(reason)
    assert [name for name, _ in results] == ["a", "b", "c"]


def is_alive(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def test_a_stopped_worker_takes_its_children_with_it(act, tmp_path):
    list(act(["hang"], seconds=2, note=str(tmp_path / "pids")))
    pids = list(map(int, (tmp_path / "pids").read_text().split()))
    deadline = time.monotonic() + 30
    while any(map(is_alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(pids) == 2 and not any(map(is_alive, pids))


def test_items_are_taken_as_needed_and_workers_are_renewed_and_ended(act, monkeypatch):
    monkeypatch.setattr(workers, "_MAX_RESULTS_AHEAD", 5)
    monkeypatch.setattr(workers, "_MAX_ITEMS_PER_WORKER", 10)
    numbers = iter(range(10**9))
    results = act(map(str, numbers))
    pids = {next(results)[1] for _ in range(25)}
    results.close()
    assert next(numbers) == 30
    assert len(pids) == 3 and not any(map(is_alive, pids))


def test_a_fault_of_the_installation_ends_the_run(act):
    with pytest.raises(PeerscopeError, match="A part is not installed"):
        list(act(["a", "refuse", "hang"], count=2))
    with pytest.raises(PeerscopeError, match=r"did not start: .*absent"):
        list(run_isolated("absent:act", [{}], 1, ResourceLimits(60, 1)))
