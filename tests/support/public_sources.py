"""Made-up files for every source of the catalogue, each laid out as its repository is."""

import gzip
import json

from helpers import markdown, ms, unique_text
from mirrors import database

FORUM = "https://openreview.net/forum?id="
PAPERS = 12
"""Each year has this many papers. Those with an odd number were accepted."""


def forum(year, n):
    return f"Fo{year}n{n:02}"


def title(year, n):
    return f"Kites & Tides, Part {n} of {year}"


def plain_text(year, n):
    head = f"Under review as a conference paper at ICLR {year}\n"
    body = "".join(f"{unique_text(f'{year} {n} {k}', 12)}\n" for k in range(20 + 8 * (n % 2)))
    return (
        f"{head}{title(year, n).upper()}\nAnonymous authors\nPaper under double-blind review\n"
        f"ABSTRACT\nWe fly a na\xefve kite.\n1 INTRODUCTION\n{body}"
    ).encode("latin-1")


def first_ratings(n):
    """Return a paper's ratings before the discussion, by ascending review number."""
    return [6, 5, 8] if n % 2 else [3, 5, 5]


def final_ratings(n):
    """The second reviewer of an accepted paper raises their rating."""
    return [6, 6, 8] if n % 2 else first_ratings(n)


def listed(ratings, separator=", "):
    return separator.join(map(str, reversed(ratings)))


def note(year, n, note_id, action, day, content, signer="Authors", **extra):
    group, written = f"ICLR.cc/{year}/Conference", ms(f"{year - 1}-{day}")
    invitation = f"{group}/Paper{n}/-/{action}"
    if year >= 2024:
        extra["invitations"] = [invitation]
        content = {name: {"value": value} for name, value in content.items()}
    else:
        extra["invitation"] = invitation
    ids = {"id": note_id, "forum": forum(year, n), "replyto": forum(year, n)}
    signed = {"signatures": [f"{group}/Paper{n}/{signer}"], "readers": ["everyone"]}
    return ids | signed | {"tcdate": written, "tmdate": written, "content": content, **extra}


def submission(year, n):
    content = {"title": title(year, n), "abstract": "We fly a kite."}
    return note(year, n, forum(year, n), "Blind_Submission", "09-28", content, replyto=None)


def reviews(year, n, field="review", ratings=None):
    for number, first in enumerate(ratings or first_ratings(n), 1):
        rating = (ratings or final_ratings(n))[number - 1]
        text = unique_text(f"{year} {n} {number}", 24) + (" Good." if rating > 5 else " Weak.")
        content = {field: text, "rating": f"{rating}: a label", "confidence": "4: sure"}
        review = note(
            *(year, n, f"Re{year}n{n}r{number}", "Official_Review", "10-20", content),
            signer=f"Reviewer_{number}",
            number=number,
        )
        yield review | ({"tmdate": ms(f"{year - 1}-11-24")} if rating != first else {})


def reply(year, n, review):
    content = {"comment": "We thank the reviewer. " + unique_text(review["id"], 24)}
    return note(
        year, n, f"An{review['id']}", "Official_Comment", "11-20", content, replyto=review["id"]
    )


def whole_forum(year, n):
    notes = list(reviews(year, n))
    return {"notes": [*notes, submission(year, n), *(reply(year, n, review) for review in notes)]}


def table(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *rows])


def paper_list(year, **extra):
    return [
        {"id": forum(year, n), "title": title(year, n), "status": "Poster" if n % 2 else "Reject"}
        | {"rating": ";".join(map(str, sorted(final_ratings(n)))), **extra}
        for n in range(PAPERS)
    ]


def score_table(year, key, columns, **extra):
    first, *later = columns
    return database(
        [
            {key: FORUM * (key == "url") + forum(year, n), "title": title(year, n)}
            | {"authors": "Anonymous", "decision": None, "withdraw": 0, **extra}
            | {first: listed(first_ratings(n))}
            | dict.fromkeys(later, listed(final_ratings(n)))
            for n in range(PAPERS)
        ]
    )


def all_files():
    """Return the files of each source, by its name and their paths."""
    every = range(PAPERS)
    files = {
        f"submissions-{year}": {
            "notes.json": {"notes": [submission(year, n) for n in every]},
            **{f"text/papers/pdf?id={forum(year, n)}{end}": plain_text(year, n) for n in every},
            f"text/papers/pdf?id=Blank00001{end}": "This page is blank.\n",
            "server.py": "raise SystemExit('It must not be run.')\n",
        }
        for year, end in ((2018, ""), (2019, ".txt"))
    }
    abstracts_2024 = (
        {
            "year": 2024,
            "title": title(2024, n),
            "abstract": "Late.",
            "openreview_id": forum(2024, n),
        }
        for n in every
    )
    ratings_2019 = (
        ("", n, f"[Kites | Tides]({FORUM}{forum(2019, n)})", listed(first_ratings(n)), "")
        for n in every
    )
    return files | {
        "decisions-2017-2022": {f"iclr/iclr{y}.json": paper_list(y) for y in range(2017, 2023)},
        "decisions-2023": {"iclr/iclr2023.json": paper_list(2023)},
        "accepted-2024-2026": {
            f"conferences/iclr/{year}/iclr-{year}-accepted.txt": "".join(
                f"{FORUM}{forum(year, n)}\n" for n in every if n % 2 or year == 2023
            )
            for year in range(2023, 2027)
        },
        "decisions-2025": {
            "data/papers.csv": table(
                ["Title", "Decision"],
                [
                    [f'"{title(2025, 0)}"', "ICLR 2025 Conference Withdrawn Submission"],
                    [f'"{title(2025, 1)}"', "ICLR 2025 Oral"],
                    [f'"{title(2025, 2)}"', "Submitted to ICLR 2025"],
                    [f'"{title(2025, 4)}"', "ICLR 2025 Poster"],
                ],
            )
        },
        "texts-2017-2025": {
            **{
                f"benchmark/MD/ICLR2022_{forum(2022, n)}.md": markdown(title(2022, n), 20 + n)
                for n in every
            },
            f"benchmark/MD/ICLR2024_{forum(2024, 0)}.md": markdown(title(2024, 0)),
            "benchmark/MD/ICLR2024_2310.00001v2.md": markdown(title(2024, 1).upper()),
            "benchmark/MD/ICLR2024_2310.00002v1.md": markdown("A Title That No Forum Has"),
            "benchmark/MD/NIPS2023_Other00001.md": markdown(),
        },
        "abstracts-2021": {
            "paperlist.tsv": table(
                ["paper_id", "title", "abstract"],
                ([forum(2021, n), title(2021, n), "Early."] for n in every),
                "\t",
            )
        },
        "abstracts-2024-2025": {
            "raw/2024/papers.jsonl.gz": gzip.compress(
                "\n".join(map(json.dumps, abstracts_2024)).encode()
            ),
            "raw/2025/topics/kites.md": "# ICLR 2025: kites\n\n12 papers\n\n"
            + "".join(
                f"## {title(2025, n).replace('&', '&amp;')}\n\n"
                f"OpenReview: {FORUM}{forum(2025, n)}\n\nA kite&#x27;s tail.\n\n"
                for n in every
            ),
        },
        "forums-2017-2021": {
            f"res/{forum(year, n)}.json": whole_forum(year, n)
            for year in (2014, 2019, 2020, 2021)
            for n in every
        },
        "first-reviews-2020": {
            f"Data/2020_initial/{forum(2020, n)}/{review['id']}.json": review["content"]
            for n in every
            for review in reviews(2020, n, ratings=first_ratings(n))
        },
        "reviews-2023": {
            f"data/iclr2023/reviews/{forum(2023, n)}.json": [
                *reviews(2023, n, "summary_of_the_paper")
            ]
            for n in every
        },
        "threads-2024": {
            f"data/iclr2024/rebuttals/{forum(2024, n)}.json": [
                {"title": title(2024, n)},
                *(
                    {"review": review, "responses": [reply(2024, n, review)]}
                    for review in reviews(2024, n, "weaknesses")
                    if n  # The first paper has no review.
                ),
            ]
            for n in every
        },
        "forums-2026": {
            f"docs/data/papers/{forum(2026, n)}.json": {
                "id": forum(2026, n),
                "mdate": ms("2025-11-14" if n == 0 else "2025-10-08"),
                "content": {
                    "title": title(2026, n),
                    "abstract": "Early.",
                    "venue": f"ICLR 2026 Conference {'Withdrawn ' if n == 0 else ''}Submission",
                },
                "replies": [*reviews(2026, n, "weaknesses", [6, 8, 6] if n % 2 else [2, 4, 4])],
            }
            for n in every
        },
        "ratings-2019": {
            "README.md": "# Ratings\n\n## Introduction\n"
            + "\nSome prose." * 60
            + "\n\n| Rank | Title | Ratings | \n"
            + table(["", " --- ", " --- ", " --- ", ""], ratings_2019, "|")
            + "\n## Install\n"
        },
        "ratings-2021": {
            "ratings.20201111.tsv": table(
                ["", *range(6)],
                ([forum(2021, n), *first_ratings(n)[::-1], "", "", ""] for n in every),
                "\t",
            )
        },
        "ratings-2022": {
            "assets/iclr2022.db": score_table(2022, "url", [f"ratings_{k}" for k in range(4)], id=7)
        },
        "ratings-2023": {
            "assets/iclr2023.db": score_table(2023, "url_id", [f"s_{k}_list" for k in range(7)])
        },
        "ratings-2024": {"assets/iclr2024.db": score_table(2024, "url_id", ["r_0", "r_1", "r_2"])},
        "final-ratings-2024": {
            "data/iclr2024_20231214.csv": table(
                ["id", "ratings", "withdraw"],
                ([forum(2024, n), f'"{final_ratings(n)}"', int(n == 2)] for n in every),
            )
        },
        "statuses-2024": {
            "venues/iclr/iclr2024.init.jsonl": json.dumps(
                {"id": forum(2024, 0), "status": "Desk Reject", "rating": ""}
            )
        },
        "ratings-2027": {
            "docs/data/papers.json": {
                "columns": ["number", "forum", "title", "ratings", "first_mean"],
                "rows": [[n, forum(2027, n), title(2027, n), [4, 3, 2], 3.0] for n in every],
            }
        },
    }
