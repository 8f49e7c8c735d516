"""A language model's prompts and tokens, as runs to time."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from chat import Decoder, head_size_of
from contest import Run

# The tokens that are cached, and those that each run adds.
WORK = {"prompt of 512": (0, 512), "128 cached": (128, 1), "4,096 cached": (4096, 1)}
# Lengths come back only after so many tokens, which is more than any plan is kept for.
FRESH_LENGTHS = 64
OWN_ROWS = 16


def tokens(count: int) -> Any:
    return np.arange(1000, 1000 + count)[None]


def decoder_for(session: Any, path: Path, capacity: int) -> Decoder:
    """Its cache is written in place if the model allows it. Whisper's is given 30 s of sound."""
    names = {each.name for each in session.get_inputs()}
    hears = any(".encoder." in name for name in names)
    shares = "position_ids" not in names and not hears
    decoder = Decoder(session, capacity if shares else 0, features=head_size_of(path.parent))
    random = np.random.default_rng(0)
    for name in sorted(names):
        if ".encoder." in name:
            _, heads, _, features = decoder.inputs[name].shape
            decoder.cache[name] = random.standard_normal((1, heads, 1500, features), np.float32)
    return decoder


def repeating(decoder: Decoder, count: int, runs: int) -> Run:
    """Adds so many tokens, and goes back to the present length after so many runs."""
    start, cache = decoder.length, decoder.cache

    def run() -> Any:
        if decoder.length == start + count * runs:
            decoder.length, decoder.cache = start, cache
        return decoder.logits(tokens(count))

    return run


def after(decoder: Decoder, cached: int) -> Run:
    """The cache repeats the model's own first rows. Random ones would magnify rounding."""
    for token in tokens(OWN_ROWS).T:
        decoder.logits(token[None])
    for name in decoder.pasts:
        rows = decoder.cache[name].take(np.arange(cached) % OWN_ROWS, axis=2)
        if decoder.binding:
            decoder.cache[name][:, :, :cached] = rows
        else:
            decoder.cache[name] = rows
    decoder.length = cached
    return repeating(decoder, 1, FRESH_LENGTHS)


def from_empty(session: Any, path: Path) -> Run:
    """Adds a token. The model has not run before the first."""
    return repeating(decoder_for(session, path, FRESH_LENGTHS), 1, FRESH_LENGTHS)


def can_do(export: Path, work: str) -> bool:
    """Whether the model has enough positions. Whisper has 448, and GPT-2 1,024."""
    config = export / "config.json"
    settings = json.loads(config.read_bytes()) if config.exists() else {}
    limits = (settings.get(key, math.inf) for key in ("n_positions", "max_target_positions"))
    return bool(sum(WORK[work]) <= min(limits))


def runner(session: Any, path: Path, work: str) -> Run:
    cached, added = WORK[work]
    if cached == 0:
        return repeating(decoder_for(session, path, added), added, 1)
    return after(decoder_for(session, path, cached + FRESH_LENGTHS), cached)
