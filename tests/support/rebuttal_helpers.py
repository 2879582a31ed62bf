"""Build threads with known effects, simulate known nulls, and serve a labeller on loopback."""

import json
import random
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

from helpers import decision, note, review, submission, unique_text, write_notes
from peerscope.features.ratings import next_above
from peerscope.features.subscores import SUBSCORES
from peerscope.models.causal.effects import doubly_robust_effect
from peerscope.models.causal.independence import TESTS, IndependenceTester
from peerscope.simulator.config import Cycle, DemoConfig
from peerscope.simulator.truth import simulate_paper
from peerscope.studies.rebuttals.effects import pretreatment_covariates
from peerscope.studies.rebuttals.threads import with_other_ratings

TABLE = "\n\nWe ran new experiments:\n\n| method | accuracy |\n|---|---|\n| ours | 71.5 |"


def comment_note(note_id, forum, parent, at, text, signer="Authors", **fields):
    content = {"comment": text}
    return note(note_id, forum, "Official_Comment", at, content, signer, replyto=parent, **fields)


def import_threads(corpus, folder, papers=150, first_versions=False):
    """Import threads where a table adds 0.4 to P(rise). A score list has the first ratings."""
    rng, first, last, lists = random.Random(0), [], [], ["forum,ratings"]
    for n in range(papers):
        forum, ratings = f"p{n}", [rng.choice((3, 4, 5, 6, 7)) for _ in range(3)]
        verdict = "Accept (Poster)" if sum(ratings) + rng.gauss(0, 1) > 16 else "Reject"
        last += [submission(forum), decision(forum, verdict)]
        lists.append(f'{forum},"{", ".join(map(str, ratings))}"')
        for number, rating in enumerate(ratings, 1):
            name, has_table = f"{forum}-{number}", rng.random() < 0.5
            text = unique_text(rng.randrange(40)) + " A baseline is missing." * rng.randrange(6)
            text += " Why so?" * rng.randrange(9)
            rose = rng.random() < 0.1 + 0.4 * has_table
            answer = "We agree. " * rng.randrange(3) + unique_text(
                rng.randrange(40), rng.randint(40, 200)
            )
            answer += ", the" * rng.randrange(9) + " zzz" * rng.randrange(3)
            answer += TABLE if has_table else ""
            day = f"2020-11-{rng.randint(12, 19)}"
            last.append(comment_note(f"a-{name}", forum, name, day, answer))
            if rng.random() < (0.9 if rose else 0.3):
                reply = "REPLY: I raise my score." if rose else "REPLY: I keep my score."
                signer = f"AnonReviewer{number}"
                last.append(
                    comment_note(f"r-{name}", forum, f"a-{name}", "2020-11-22", reply, signer)
                )
            first.append(review(name, forum, rating, number=number, text=text))
            text += "\n\nUpdate: I raise my score."
            last.append(
                review(name, forum, rating + 1, "2020-11-22", number, text) if rose else first[-1]
            )
            for version, soundness in ((first[-1], 2), (last[-1], 2 + rose)):
                version["content"]["soundness"] = f"{soundness} fair"
    if first_versions:
        corpus.import_paths(write_notes(folder / "first.jsonl", *first), seen="2020-11-10")
    else:
        (folder / "scores.csv").write_text("\n".join(lists))
        (folder / "scores.toml").write_text(
            '[[source]]\nname = "first"\npath = "scores.csv"\nvenue = "iclr2021"\n'
            'seen = 2020-11-10\nscores = [{ order = "ascending" }]\n'
        )
        corpus.import_paths(folder / "scores.toml")
    corpus.import_paths(write_notes(folder / "last.jsonl", *last), seen="2021-03-01")


def effects_covered(seed, papers=500):
    """Return, for each simulated treatment, whether its 95% interval covers the true effect."""
    config = DemoConfig(seed=seed)
    rows = [
        vars(simulated) | {"paper_id": paper.id, "area": paper.domain}
        for paper in (simulate_paper(config, 2024, n) for n in range(papers))
        for simulated in paper.reviews
    ]
    table = pd.DataFrame(rows).eval("rating_change = rating_final - rating_initial")
    scale = Cycle(2024).form.scale
    table["step"] = table["rating_initial"].map(lambda rating: next_above(rating, scale) - rating)
    table = table.assign(venue="demo", review_id=table["id"], first_text=np.nan)
    table = with_other_ratings(table.assign(confidence_initial=table["confidence"]))
    table["answers"] = table.groupby("paper_id")["answered"].transform("sum") - table["answered"]
    answered, eligible = (
        table.query("answered and step > 0"),
        table.query("answers > 0 and step > 0"),
    )
    gain = (eligible["rise_probability"] - eligible["rise_probability_unanswered"])[
        eligible["answered"]
    ]
    truths = {
        "answered": (eligible, gain.mean()),
        "new_results": (answered, config.effects.new_results),
        "long_reply": (answered, config.effects.long_reply),
    }
    covered = {}
    for name, (threads, truth) in truths.items():
        rose = (threads["rating_change"] > 0).to_numpy(float)
        treated, covariates = threads[name].to_numpy(float), pretreatment_covariates(threads)
        effect = doubly_robust_effect(rose, treated, covariates, threads["paper_id"], seed).effect
        covered[name] = effect.low <= truth <= effect.high
    return covered


def false_positives(runs, papers=250, given=False, clustered=True):
    """Return each test's false positive rate on clustered data, confounded by z if `given`."""
    rejected, clusters = [], np.repeat(np.arange(papers), 4)
    for run in range(runs):
        rng = np.random.default_rng(run)
        z = rng.choice((3, 5, 6, 8), len(clusters))
        x, y = (
            rng.normal(size=papers)[clusters] + rng.normal(0, 0.7, len(z)) + 0.3 * given * (z - 5)
            for _ in range(2)
        )
        table = pd.DataFrame({"x": x, "y": np.digitize(y, (-1, 0.3, 1.2)), "z": z})
        tester = IndependenceTester(
            table, "z" if given else None, clusters if clustered else None, run
        )
        results = {test: tester.test(test, "x", "y") for test in TESTS}
        rejected.append({test: result.p < 0.05 for test, result in results.items() if result})
    return pd.DataFrame(rejected).mean()


def confounded(rows, seed, strength):
    """Simulate x and y that depend on z, and on each other by `strength`. z may be a rating."""
    rng = np.random.default_rng(seed)
    z = rng.integers(1, 7, rows) / 2 if seed % 2 else rng.normal(size=rows)
    x = np.sin(z) + rng.normal(size=rows)
    return pd.DataFrame({"x": x, "y": z**2 / 3 + strength * x + rng.normal(size=rows), "z": z})


def reference_kci(table, given):
    from causallearn.utils.KCI.KCI import KCI_CInd, KCI_UInd

    x, y, z = (table[[name]].to_numpy() for name in "xyz")
    return KCI_CInd().compute_pvalue(x, y, z) if given else KCI_UInd().compute_pvalue(x, y)


def fair_answer(body):
    instructions = body["messages"][0]["content"]
    size = len(body["messages"][1]["content"])
    return json.dumps({name: 1 + size % 5 for name in SUBSCORES if f'"{name}"' in instructions})


@contextmanager
def endpoint(answer=fair_answer):
    """Serve a mock labeller, and yield its name and the list of its requests.

    `answer` gives a text, a whole completion, or a status with headers and perhaps a message.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(body | {"path": self.path, "key": self.headers["Authorization"]})
            given = answer(body)
            status, headers = given[:2] if isinstance(given, tuple) else (200, {})
            plain = {"choices": [{"message": {"content": str(given)}}]}
            content = json.dumps(given if isinstance(given, dict) else plain).encode()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"judge@http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
