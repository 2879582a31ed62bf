"""Synthetic reviews whose words predict their score."""

import random

import pandas as pd

from helpers import DISCUSSED, comment, decision, review, submission, unique_text, write_notes

WORDS = ("dreadful", "doubtful", "decent", "splendid")
RATINGS = (3, 5, 6, 8)


def review_text(score_class, rng, signal=1.0):
    word = WORDS[score_class if rng.random() < signal else rng.randrange(4)]
    filler = [unique_text(rng.randrange(30), 12) for _ in range(2)]
    filler.insert(rng.randrange(3), f"The work is {word}.")
    return " ".join(filler)


def draw_score_classes(paper, rng):
    """Return the score classes of a paper's reviews. Every third paper has the accepting ones."""
    return [rng.choice((2, 3) if paper % 3 == 0 else (0, 1)) for _ in range(2 + paper % 2)]


def review_rows(papers, seed=0):
    rng = random.Random(seed)
    rows = [
        (f"p{seed}-{n}", "", review_text(score_class, rng), score_class, float(n % 3 == 0))
        for n in range(papers)
        for score_class in draw_score_classes(n, rng)
    ]
    return pd.DataFrame(rows, columns=["paper_id", "title", "text", "score_class", "label"])


def import_cycle(corpus, folder, papers=90, signal=0.7, updates=True, first_texts=True):
    """Import a decided venue. Of every 8 reviews, one grows and two rise, one of them silently."""
    rng, first, last, count = random.Random(0), [], [], 0
    for n in range(papers):
        forum = f"p{n}"
        last += [submission(forum), decision(forum, "Reject" if n % 3 else "Accept (Poster)")]
        for number, score_class in enumerate(draw_score_classes(n, rng), 1):
            name, text, turn = f"{forum}-{number}", review_text(score_class, rng, signal), count % 8
            rating, count = RATINGS[score_class], count + 1
            first.append(review(name, forum, rating - (turn in (1, 2)), number=number, text=text))
            if turn == 0:
                text += "\n\nAfter the rebuttal: thanks for the answers."
            if turn == 1 and updates:
                text += f"\n\nUpdate: I raise my score, as it is now {WORDS[score_class]}."
            edited = review(name, forum, rating, DISCUSSED, number, text)
            last += [edited, comment(f"a-{name}", forum, name)] if turn < 3 else [first[-1]]
    if first_texts:
        corpus.import_paths(write_notes(folder / "first.jsonl", *first), seen="2020-11-10")
    corpus.import_paths(write_notes(folder / "last.jsonl", *last), seen="2021-03-01")
