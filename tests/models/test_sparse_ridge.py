import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from helpers import unique_text
from peerscope.models import ngrams
from peerscope.models.ngrams import NgramCache
from peerscope.models.sparse_ridge import fit_ridges, score_rows

TEXTS = pd.Series([*map(unique_text, range(200)), "", "Één café's? Ça_va! ΟΔΟΣ 1 1 1", None])


def test_ngrams_have_the_hashes_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(ngrams, "BLOCK_ROWS", 64)
    cache = NgramCache()
    for texts, max_n in (
        (TEXTS[150:], 3),
        (TEXTS, 3),
        (TEXTS, 1),
        (TEXTS[200:201], 2),
        (pd.Series(["one"]), 3),
    ):
        options = {
            "token_pattern": ngrams.WORD_TOKENS,
            "n_features": 2**21,
            "alternate_sign": False,
        }
        vectorizer = HashingVectorizer(ngram_range=(1, max_n), **options)
        expected = vectorizer.transform(texts.fillna("")).sign()
        assert not (cache.matrix(texts, max_n).to_csr() != expected).nnz


def test_each_regression_equals_that_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(ngrams, "BLOCK_ROWS", 64)
    rng, matrix = np.random.default_rng(0), NgramCache().matrix(TEXTS, 1)
    matrix = matrix.select(matrix.common_columns(3)).stored(None)
    (rows, columns), penalties = matrix.shape, np.array([0.5, 3.0])
    weights, targets = rng.uniform(0.5, 2, (columns, 2)), rng.normal(3, 1, (rows, 2))
    row_weights = np.column_stack([np.arange(rows) % 4 > 0, rng.random(rows)])
    fits = fit_ridges(matrix, weights, targets, row_weights, penalties, 1e-9)
    for at, penalty in enumerate(penalties):
        inputs = normalize(matrix.to_csr().toarray() * weights[:, at])
        expected = Ridge(penalty).fit(inputs, targets[:, at], row_weights[:, at])
        np.testing.assert_allclose(fits.slopes[:, at], expected.coef_, atol=1e-3)
        np.testing.assert_allclose(fits.scores[:, at], expected.predict(inputs), atol=1e-3)
    scores = score_rows(matrix, weights, fits.slopes) + fits.intercepts
    np.testing.assert_allclose(scores, fits.scores, atol=1e-4)
