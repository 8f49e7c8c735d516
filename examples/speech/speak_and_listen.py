"""Piper speaks a sentence, and Whisper writes down what it hears. Both networks run on our kernels."""

import argparse
import json
import time
import wave
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from huggingface_hub import hf_hub_download
from piper import PiperConfig, PiperVoice
from transformers import WhisperFeatureExtractor, WhisperTokenizerFast

import autokernel.onnxruntime as provider

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WHISPER = "Xenova/whisper-tiny.en"
MOST_SECONDS, MOST_TOKENS = 29, 224  # Whisper hears 30 seconds at a time.


def session_for(repository: str, file: str, backend: str) -> Any:
    print(f"Loading {file}", flush=True)
    events: list[provider.Event] = []
    session = provider.session(
        hf_hub_download(repository, file), backend=backend, on_event=events.append
    )
    taken = {each.node for each in events if each.kind == "claimed"}
    print(f"  {len(taken)} nodes run on {backend}. {provider.Declined(events)}")
    return session


def spoken(text: str, backend: str) -> tuple[Any, int]:
    """The samples, and how many make a second."""
    settings = Path(hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")).read_bytes()
    config = PiperConfig.from_dict(json.loads(settings))
    voice = PiperVoice(session_for("rhasspy/piper-voices", VOICE, backend), config)
    start = time.perf_counter()
    sentences = [each.audio_float_array for each in voice.synthesize(text)]
    samples = np.concatenate([np.zeros(0, np.float32), *sentences])
    print(
        f"Piper spoke for {len(samples) / config.sample_rate:.1f} s, in {time.perf_counter() - start:.2f} s"
    )
    return samples, config.sample_rate


def decoded(decoder: Any, states: Any, prompt: list[int], end: int) -> list[int]:
    cache = {
        each.name: np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32)
        for each in decoder.get_inputs()
        if each.name.startswith("past_key_values")
    }
    wanted = [name.replace("past_key_values", "present") for name in cache]
    tokens = list(prompt)
    while tokens[-1] != end and len(tokens) < MOST_TOKENS:
        is_later = len(tokens) > len(prompt)
        feeds = {
            "input_ids": np.array([tokens[-1:] if is_later else tokens]),
            "encoder_hidden_states": states,
            "use_cache_branch": np.array([is_later]),
        }
        logits, *presents = decoder.run(["logits", *wanted], feeds | cache)
        for name, present in zip(list(cache), presents, strict=True):
            if not is_later or ".decoder." in name:  # The first run alone gives the sound's keys.
                cache[name] = present
        tokens.append(int(logits[0, -1].argmax()))
    return tokens


def heard(samples: Any, rate: int, backend: str) -> str:
    encoder = session_for(WHISPER, "onnx/encoder_model.onnx", backend)
    decoder = session_for(WHISPER, "onnx/decoder_model_merged.onnx", backend)
    extractor = WhisperFeatureExtractor.from_pretrained(WHISPER)
    tokenizer = WhisperTokenizerFast.from_pretrained(WHISPER)
    start = time.perf_counter()
    samples = np.pad(samples, (rate // 4, 0))  # Whisper may miss a word that starts at once.
    resampled = np.fft.irfft(np.fft.rfft(samples), len(samples) * extractor.sampling_rate // rate)
    features = extractor(resampled, sampling_rate=extractor.sampling_rate, return_tensors="np")
    (states,) = encoder.run(["last_hidden_state"], {"input_features": features.input_features})
    tokens = tokenizer.convert_tokens_to_ids(["<|startoftranscript|>", "<|notimestamps|>"])
    tokens = decoded(decoder, states, tokens, tokenizer.eos_token_id)
    print(f"Whisper wrote {len(tokens) - 2} tokens, in {time.perf_counter() - start:.2f} s")
    return str(
        tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    ).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", default="The quick brown fox jumps over the lazy dog.")
    parser.add_argument("--backend", default="cpu", help="cpu, opencl, cuda or metal")
    parser.add_argument("--wav", type=Path, help="a file for the speech")
    arguments = parser.parse_args()
    ort.set_default_logger_severity(3)
    samples, rate = spoken(arguments.text, arguments.backend)
    if not 0 < len(samples) <= MOST_SECONDS * rate:
        parser.error(f"the text must have words, and take at most {MOST_SECONDS} seconds to say")
    if arguments.wav:
        temporary = arguments.wav.with_name(f"{arguments.wav.name}.tmp")
        try:
            with temporary.open("wb") as file, wave.open(file, "wb") as sound:
                sound.setparams((1, 2, rate, 0, "NONE", ""))
                sound.writeframes((samples * 32767).astype(np.int16).tobytes())
            temporary.replace(arguments.wav)
        except OSError as error:
            parser.error(f"cannot write {arguments.wav}: {error.strerror}")
    print(f'It heard: "{heard(samples, rate, arguments.backend)}"')


if __name__ == "__main__":
    main()
