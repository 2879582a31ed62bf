"""Made-up papers whose acceptance a model can predict."""

import random

from helpers import unique_text, write

TITLES = ("Language Models", "Image Segmentation", "Things")


def import_year(corpus, tmp_path, year, papers=90, decided=True, phase="submission", signal=0.9):
    """Import a year of papers. The accepted third are longer, and mostly say "splendid"."""
    rng, folder = random.Random(year), tmp_path / f"papers-{year}"
    lines = ["file,forum_id,label"]
    for n in range(papers):
        paper, accepted = f"p{year}-{n}", n % 3 == 0
        good = accepted if rng.random() < signal else rng.random() < 1 / 3
        praise = " ".join(["Splendid work."] * 2 * good)
        topic = TITLES[2 if n < 6 else n // 3 % 2]
        text = f"# {topic}, number {n} of {year}\n\n# Abstract\n\n{unique_text(paper)} {praise}"
        body = unique_text(f"{paper}/body", rng.randint(200, 300) + 120 * good)
        write(folder / f"{paper}.md", f"{text}\n\n# 1 Introduction\n\n{body} {praise}\n")
        lines.append(f"{paper}.md,{paper},{'accept' if accepted else 'reject'}")
    if decided:
        write(folder / "labels.csv", "\n".join(lines))
    corpus.import_paths(folder, venue=f"iclr{year}", phase=phase)
    return folder
