"""A stored file of any format up to the current one is read, and a newer one is refused clearly."""

import json

import pytest

from helpers import write
from peerscope import PeerscopeError, load_predictor
from peerscope.models import advice_model, predictor
from peerscope.models.predictor import Card
from peerscope.studies import store
from peerscope.studies.rebuttals import sheet as thread_sheet
from peerscope.studies.reviews import sheet as review_sheet
from peerscope.tools.assess import draft_model

CARD = Card(kind="stack", method="words", inputs=(), phase="review", training_ids=(), base_rate=0.3)


def test_a_card_of_each_format_up_to_the_current_one_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(predictor, "CARD_FORMAT", 3)
    for number in (1, 2, 3):
        (card := CARD.model_copy(update={"format": number})).write(tmp_path)
        assert Card.read(tmp_path) == card


@pytest.mark.parametrize("number", [None, 0, "1", 1.5, True])
def test_a_card_without_a_valid_format_is_not_taken_for_a_newer_one(tmp_path, number):
    write(tmp_path / "card.json", json.dumps(CARD.model_dump() | {"format": number}))
    with pytest.raises(PeerscopeError, match="has no valid format number"):
        Card.read(tmp_path)


@pytest.mark.parametrize(
    ("file", "newest", "read"),
    [
        ("card.json", predictor.CARD_FORMAT, lambda corpus, path: load_predictor(path.parent)),
        ("assess.json", draft_model.FORMAT, lambda corpus, path: draft_model.DraftModel.read(path)),
        (
            "advise.json",
            advice_model.FORMAT,
            lambda corpus, path: advice_model.AdviceModel.read(path),
        ),
        (
            "sheets/key.json",
            review_sheet.FORMAT,
            lambda corpus, path: review_sheet.score_sheet(corpus.workspace, path),
        ),
        ("sheets/threads/key.json", thread_sheet.FORMAT, thread_sheet.read_sheet),
    ],
)
def test_a_file_of_a_newer_format_asks_for_an_upgrade(corpus, file, newest, read):
    path = write(corpus.workspace.root / file, json.dumps({"format": newest + 1, "renamed": 1}))
    message = f"has format {newest + 1}, and this peerscope reads formats up to {newest}. Upgrade"
    with pytest.raises(PeerscopeError, match=message):
        read(corpus, path)


def test_a_result_of_a_newer_format_asks_for_an_upgrade(corpus):
    folder = corpus.workspace.results / "acceptance-0"
    write(folder / "run.json", json.dumps({"run_id": "a", "asked_at": 0}))
    write(folder / "result.json", json.dumps({"format": store.FORMAT + 1}))
    with pytest.raises(PeerscopeError, match="Upgrade peerscope"):
        store.ResultStore(corpus.workspace).current()
