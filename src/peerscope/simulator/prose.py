"""Random text for simulated papers, reviews and rebuttals."""

import random
import zlib

_TOPICS = {
    "LLM": ("Language Models", "In-Context Learning", "Instruction Tuning"),
    "CV": ("Image Segmentation", "Video Prediction", "Point Clouds"),
    "RL": ("Reinforcement Learning", "Contextual Bandits", "Policy Search"),
    "theory": ("Convergence Analysis", "Sample Complexity", "Minimax Estimation"),
    "other": ("Graph Networks", "Time Series", "Molecule Design", "Federated Training"),
}
_ADJECTIVES = (
    *("sparse", "adaptive", "robust", "latent", "modular", "stochastic"),
    *("layered", "implicit", "compact", "nested", "spectral", "amortised"),
    *("elastic", "gated", "tempered", "staged"),
)
_NOUNS = (
    *("routing", "distillation", "sampling", "pruning", "attention", "mixing"),
    *("pooling", "caching", "smoothing", "masking", "scheduling", "alignment"),
    *("averaging", "clustering", "rescaling", "projection"),
)
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_VERBS = (
    *("improves", "stabilises", "shortens", "limits"),
    *("explains", "controls", "simplifies", "preserves"),
)
_OBJECTS = (
    "the training loss",
    "accuracy on the benchmark",
    "the cost of inference",
    "the gap to the baseline",
    "recall on each dataset",
    "the variance of the gradient",
    "the use of memory",
)
_CLAUSES = (
    "when the inputs are noisy",
    "without any further tuning",
    "compared with a plain network",
    "in most of the settings that we tried",
    "as the model grows",
    "even for small batches",
)
_OPENERS = ("We show that", "We propose that", "In practice,", "As expected,", "A novel use of")
_PRAISE = (
    "The idea is elegant and well motivated.",
    "The experiments are thorough and convincing.",
    "The paper is a pleasure to read.",
    "The gains hold across all settings.",
    "The analysis gives real insight.",
)
_CONCERNS = (
    "The novelty is limited.",
    "Important baselines are missing.",
    "The writing is hard to follow.",
    "The claims are not supported by the evidence.",
    "An ablation of the main component is needed.",
)
_CLOSING_REMARKS = (
    "These flaws run deep.",
    "Much work remains.",
    "Such issues look fixable.",
    "I found little to fault.",
)
_ANSWERS = (
    "We have rewritten that passage.",
    "The appendix now gives the details.",
    "We agree, and have softened the claim.",
    "That setting is outside the scope of this work.",
)
CODE_LINK = "Code is available at https://code.example/demo."


def title(rng: random.Random) -> tuple[str, str]:
    """Return a random domain, and a title in it."""
    domain = rng.choice(list(_TOPICS))
    name = "".join(rng.choices(_SYLLABLES, k=3))
    method = f"{name}: {rng.choice(_ADJECTIVES)} {rng.choice(_NOUNS)}".title()
    return domain, f"{method} for {rng.choice(_TOPICS[domain])}"


def sentence(rng: random.Random) -> str:
    opener = rng.choice(_OPENERS) if rng.random() < 0.3 else "The"
    words = (_ADJECTIVES, _NOUNS, _VERBS, _OBJECTS, _CLAUSES)
    return f"{opener} {' '.join(rng.choice(choices) for choices in words)}."


def sentences(rng: random.Random, count: int) -> str:
    return " ".join(sentence(rng) for _ in range(count))


def judgements(rng: random.Random, praise: float) -> tuple[str, str]:
    """Return strengths and weaknesses. Each remark is a strength with probability `praise`."""
    praised = sum(rng.random() < praise for _ in range(4))
    strengths = ["The topic is relevant.", *rng.sample(_PRAISE, praised)]
    return " ".join(strengths), " ".join(rng.sample(_CONCERNS, 5 - praised))


def closing_remark(rng: random.Random, tone: int) -> str:
    """Return the remark of this tone, or about one time in four a neighbouring one."""
    drawn = round(rng.gauss(tone, 0.45))
    return _CLOSING_REMARKS[min(max(drawn, 0), len(_CLOSING_REMARKS) - 1)]


def question(rng: random.Random) -> str:
    return f"How does {rng.choice(_NOUNS)} affect {rng.choice(_OBJECTS)}?"


def rebuttal(rng: random.Random, *, long: bool, new_results: bool) -> str:
    """Return a rebuttal. About half open with thanks, which has no effect on the rating."""
    parts = [*rng.sample(_ANSWERS, 2), sentences(rng, 14 if long else 2)]
    thanks = zlib.crc32(parts[-1].encode()) % 2
    parts.insert(0, "Thank you for the review." if thanks else "We respond to the review.")
    if new_results:
        before = rng.uniform(60, 80)
        parts.append(
            "\n\nWe ran new experiments:\n\n| method | accuracy |\n|---|---|\n"
            f"| baseline | {before:.1f} |\n| ours | {before + rng.uniform(0.5, 4):.1f} |"
        )
    return " ".join(parts)
