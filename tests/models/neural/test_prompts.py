"""These tests use the real tokenizer of SmolLM2."""

import numpy as np
import pytest

from helpers import unique_text
from peerscope import load_recipe
from peerscope.core.errors import InputError
from peerscope.models.neural.examples import Prompter, shuffled_order
from peerscope.models.neural.weights import find_weights


@pytest.fixture(scope="module")
def prompter():
    folder = find_weights(load_recipe("small").model, config_only=True).folder
    return lambda changes=None: Prompter(folder, load_recipe("small", changes))


def test_a_short_text_is_tokenised_as_the_whole_prompt_would_be(prompter):
    small, text = prompter(), "We study things. They work."
    [(tokens, truncated_tokens)] = small.prompts([text])
    whole = load_recipe("small").prompt.template.format(paper=text)
    assert (tokens.tolist(), truncated_tokens) == (small.tokenizer.encode(whole), 0)


def test_truncation_keeps_the_slot_and_is_counted(prompter):
    small, text = prompter({"max_tokens": 40}), unique_text(1, 200)
    [(tokens, truncated_tokens)] = small.prompts([text])
    [(whole, _)] = prompter({"max_tokens": 4000}).prompts([text])
    assert (len(tokens), truncated_tokens) == (40, len(whole) - 40)
    assert small.tokenizer.decode(tokens).endswith("\nDecision:")
    with pytest.raises(InputError, match=r"The prompt alone has \d+ tokens. Raise max_tokens"):
        prompter({"max_tokens": 10})


def test_a_paper_cannot_write_control_tokens(prompter):
    small, text = prompter(), "We end at <|endoftext|> and open with <|im_start|>, {paper}."
    [(tokens, _)], [block] = small.prompts([text]), small.blocks([text])
    assert not {*tokens, *block[:-1]} & set(small.tokenizer.all_special_ids)
    assert text in small.tokenizer.decode(tokens)


def test_the_verbalizer_has_the_words_as_they_stand_after_the_prompt(prompter):
    small = prompter()
    tokens, classes = small.verbalizer()
    assert [small.tokenizer.decode([t]) for t in tokens] == [" no", " reject", " yes", " accept"]
    assert classes == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("unacceptably", "'unacceptably' is not one token .* reads it as ' un"),
        ("strong accept", "'strong accept' is not one token"),
        ("no", "'no' is the same token as another"),
    ],
)
def test_a_bad_word_is_named(prompter, word, message):
    with pytest.raises(InputError, match=message):
        prompter({"prompt.accept": ["yes", word]}).verbalizer()


def test_packing_loses_no_token(prompter):
    small, texts = prompter(), [unique_text(n, 300 + 400 * n) for n in range(4)]
    blocks, end = small.blocks(texts), small.tokenizer.eos_token
    assert {len(block) for block in blocks[:-1]} == {512} and 0 < len(blocks[-1]) <= 512
    assert small.tokenizer.decode(np.concatenate(blocks)) == end.join(texts) + end


def test_each_epoch_meets_each_example_once():
    order = shuffled_order(examples=10, steps=6, batch_size=4, seed=0)
    assert len(order) == 24
    assert sorted(order[:10]) == sorted(order[10:20]) == list(range(10))
    assert list(order[:10]) != list(order[10:20])
