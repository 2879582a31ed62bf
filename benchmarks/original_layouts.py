"""Put the copy of the public data back into the layouts of the repositories that it came from."""

import bz2
import csv
import gzip
import html
import io
import json
import sys
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import data
from measure import Cost, isolated_environment, run

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
from mirrors import Mirrors, database

Files = Iterator[tuple[str, Any]]
FORUM = "https://openreview.net/forum?id="


def decompress(pattern: str) -> bytes:
    [path] = data.ROOT.glob(pattern)
    return {".bz2": bz2, ".gz": gzip}[path.suffix].decompress(path.read_bytes())


def read_jsonl(pattern: str) -> Iterator[Any]:
    for path in sorted(data.ROOT.glob(pattern)):
        with bz2.open(path) as stream:
            yield from map(json.loads, stream)


def read_csv(pattern: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(decompress(pattern).decode(), newline="")))


def accepted() -> Files:
    for year in (2024, 2025):
        content = decompress(f"more/accepted/iclr-{year}-*")
        yield f"conferences/iclr/{year}/iclr-{year}-accepted.txt", content
    ids = (r["forum"] for r in read_csv("more/iclr2026/decisions*") if r["decision"] == "Accept")
    yield "conferences/iclr/2026/iclr-2026-accepted.txt", "".join(f"{FORUM}{i}\n" for i in ids)


def submissions_2018() -> Files:
    yield "notes.json", decompress("more/abstracts/iclr2018*")
    with tarfile.open(next(data.ROOT.glob("more/texts/*.tar.xz"))) as archive:
        for member in archive:
            if stream := archive.extractfile(member):
                yield f"text/papers/{Path(member.name).name}", stream.read()


def texts() -> Files:
    with (data.PAPERS / "text_mineru_2017_2025/labels.csv").open(encoding="utf-8") as stream:
        paths = {
            (row["year"], row["forum_id"]): row["source_path"] for row in csv.DictReader(stream)
        }
    for year in map(str, range(2017, 2026)):
        for paper in read_jsonl(f"papers/text_mineru_2017_2025/{year}.*"):
            yield paths[year, paper["forum_id"]], paper["text"]


def abstracts() -> Files:
    yield "raw/2024/papers.jsonl.gz", gzip.compress(decompress("reviews/papers/iclr2024_abs*"))
    by_topic = defaultdict(list)
    for paper in read_jsonl("reviews/papers/iclr2025_abs*"):
        title, abstract = html.escape(paper["title"]), html.escape(paper["abstract"])
        section = f"## {title}\n\nOpenReview: {FORUM}{paper['openreview_id']}\n\n{abstract}\n\n"
        by_topic[paper["topic"]].append(section)
    for number, (topic, sections) in enumerate(by_topic.items()):
        yield f"raw/2025/topics/{number}.md", f"# ICLR 2025: {topic}\n\n" + "".join(sections)


def forums_2026() -> Files:
    replies = {
        paper["id"]: paper["replies"] for paper in read_jsonl("more/iclr2026/first_reviews*")
    }
    for paper in read_jsonl("more/iclr2026/submissions*"):
        whole = paper | {"replies": replies.get(paper["id"], [])}
        yield f"docs/data/papers/{paper['id']}.json", whole


def ratings_2019() -> str:
    table = (
        f"| {rank} | 0 | [{row['title']}]({FORUM}{row['forum']}) | {row['ratings']} | 0 |\n"
        for rank, row in enumerate(read_csv("reviews/score_snapshots/iclr2019_ratings_2018-11*"), 1)
    )
    header = "| Rank | Average Rating | Title | Ratings | Variance |\n" + "| --- " * 5 + "|\n"
    return "# Ratings\n\n" + header + "".join(table)


def publish_all(mirrors: Mirrors) -> None:
    """Publish every source of the catalogue. The copy lacks the full texts of 2019."""
    old, new = "reviews/score_snapshots/iclr", "more/score_snapshots/iclr"
    single_files = {
        "decisions-2023": ("iclr/iclr2023.json", f"{old}2023_papercopilot_final*"),
        "decisions-2025": ("data/papers.csv", "reviews/papers/iclr2025_decisions*"),
        "submissions-2019": ("notes.json", "more/abstracts/iclr2019*"),
        "abstracts-2021": ("paperlist.tsv", "more/abstracts/iclr2021*"),
        "ratings-2021": ("ratings.20201111.tsv", f"{old}2021_ratings_2020-11-11*"),
        "final-ratings-2024": ("data/iclr2024_20231214.csv", f"{old}2024_ratings_2023-12-14*"),
        "statuses-2024": ("venues/iclr/iclr2024.init.jsonl", f"{old}2024_papercopilot*"),
    }
    for name, (path, pattern) in single_files.items():
        mirrors.publish(name, [(path, decompress(pattern))])
    for year, folder in ((2022, new), (2023, new), (2024, old)):
        table = read_csv(f"{folder}{year}_ratings_*-11-??_*.csv*")
        mirrors.publish(f"ratings-{year}", [(f"assets/iclr{year}.db", database(table))])
    sample = (data.ROOT / "more/iclr2027/papers_sample_2026-11-06.json").read_bytes()
    layouts = {
        "decisions-2017-2022": (
            (f"iclr/iclr{year}.json", decompress(f"more/papercopilot/iclr{year}*"))
            for year in range(2017, 2023)
        ),
        "accepted-2024-2026": accepted(),
        "submissions-2018": submissions_2018(),
        "texts-2017-2025": texts(),
        "abstracts-2024-2025": abstracts(),
        "forums-2017-2021": {
            f"res/{forum['notes'][0]['forum']}.json": json.dumps(forum)
            for pattern in ("reviews/iclr2019_2021_forums/*", "reviews/api_samples/v1_forums*")
            for forum in read_jsonl(pattern)
        }.items(),
        "first-reviews-2020": (
            (f"Data/2020_initial/{review['forum']}/{review['id']}.json", review["content"])
            for review in read_jsonl("reviews/iclr2020_initial_reviews/*")
        ),
        "reviews-2023": (
            (f"data/iclr2023/reviews/{notes[0]['forum']}.json", notes)
            for notes in read_jsonl("more/iclr2023/*")
        ),
        "threads-2024": (
            (f"data/iclr2024/rebuttals/{paper['forum']}.json", paper["entries"])
            for paper in read_jsonl("reviews/iclr2024_threads/*")
        ),
        "forums-2026": forums_2026(),
        "ratings-2019": [("README.md", ratings_2019())],
        "ratings-2027": [("docs/data/papers.json", sample)],
    }
    for name, files in layouts.items():
        mirrors.publish(name, files)


def run_on_rebuilt_sources(scratch: Path, *words: str) -> Cost:
    """Time a peerscope command on `scratch`/workspace, with git pointed at rebuilt sources."""
    publish_all(mirrors := Mirrors(scratch / "mirrors"))
    left_out = ["submissions-2019"]  # The copy lacks its texts.
    command = mirrors.command(*words, "--workspace", scratch / "workspace", left_out=left_out)
    return run(*command, env=isolated_environment() | mirrors.environment())
