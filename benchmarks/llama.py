"""Times llama.cpp with our plug-in and without, by its own llama-bench."""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import gguf
import numpy as np
from contest import Results

DEVICES = {"ours": "AutoKernel", "llama.cpp": "none"}
WORK = {
    "prompt of 512": ["-p", "512", "-n", "0"],
    "128 cached": ["-p", "0", "-n", "32", "-d", "128"],
    "4,096 cached": ["-p", "0", "-n", "32", "-d", "4096"],
}


def write_seeded(path: Path) -> None:
    """The shape of Llama 3.2 1B, with a smaller vocabulary."""
    layers, width, hidden, heads, groups, words = 16, 2048, 8192, 32, 8, 32768
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(8192)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(heads)
    writer.add_head_count_kv(groups)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(words)
    writer.add_tokenizer_model("none")
    pool = (np.random.default_rng(1).standard_normal(words * width) / 50).astype(np.float16)
    keys, ones = width // heads * groups, np.ones(width, np.float32)
    shapes = {"attn_q": (width, width), "attn_k": (keys, width), "attn_v": (keys, width)}
    shapes |= {"attn_output": (width, width), "ffn_down": (width, hidden)}
    shapes |= {"ffn_gate": (hidden, width), "ffn_up": (hidden, width)}
    writer.add_tensor("token_embd.weight", pool.reshape(words, width))
    writer.add_tensor("output_norm.weight", ones)
    for layer in range(layers):
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", ones)
        for start, (name, shape) in enumerate(shapes.items(), layer * len(shapes)):
            weights = pool[start : start + shape[0] * shape[1]].reshape(shape)
            writer.add_tensor(f"blk.{layer}.{name}.weight", weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantised(home: Path, name: str, encoding: str) -> Path:
    whole, model = home / f"{name}-f16.gguf", home / f"{name}-{encoding}.gguf"
    unfinished = model.with_suffix(".part")
    if name == "smollm2":
        script = Path(__file__).parents[1] / "examples/llama/model.sh"
        subprocess.run([script, home, encoding], check=True)
    if not whole.exists():
        write_seeded(unfinished)
        unfinished.replace(whole)
    if not model.exists():
        command = [home / "build/bin/llama-quantize", whole, unfinished, Path(encoding)]
        subprocess.run(command, check=True, capture_output=True)
        unfinished.replace(model)
    return model


def hold_peer_to_avx2(home: Path) -> None:
    """Builds ggml's CPU back end again, and puts it ahead of the one for this machine."""
    folder = home / "avx2"
    flags = ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=OFF", "-DLLAMA_BUILD_COMMON=OFF"]
    flags += [f"-DGGML_{feature}=ON" for feature in ("AVX", "AVX2", "FMA", "F16C", "BMI2")]
    subprocess.run(["cmake", "-S", home / "source", "-B", folder, *flags], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "ggml-cpu"], check=True)
    os.environ["LD_LIBRARY_PATH"] = str(folder.resolve() / "bin")


def bench(home: Path, model: Path, device: str, options: list[str]) -> tuple[float, float, float]:
    """Tokens a second, the whole program's seconds, and its peak of megabytes."""
    program = [f"{home}/build/bin/llama-bench", "-m", str(model), "-dev", device, "-fa", "on"]
    start = time.perf_counter()
    command, log = [*program, "-o", "json", *options], home / "bench.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        assert process.stdout is not None
        text = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{log.read_text(errors='replace')}")
    rates = json.loads(text)[0]["samples_ts"]
    return statistics.median(rates), time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="the folder that scripts/llama-cpp.sh filled")
    parser.add_argument("--models", nargs="+", default=["smollm2", "seeded1b"])
    parser.add_argument("--encodings", nargs="+", default=["q4_0", "q8_0", "q4_k_m", "f16"])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2, 16])
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    results, name_of_peer = Results(1, 0), "llama.cpp"
    if os.environ.get("AUTOKERNEL_CPU_LEVEL") == "avx2":
        hold_peer_to_avx2(options.home)
        name_of_peer += ", avx2"
    command = [f"{options.home}/build/bin/llama-bench", "-p", "1", "-n", "0", "-o", "json", "-m"]
    first = quantised(options.home, options.models[0], "q4_0")
    described = subprocess.run([*command, str(first)], check=True, capture_output=True).stdout
    results.note("device", json.loads(described)[0]["cpu_info"])
    counts = [each for each in options.threads if each <= (os.cpu_count() or 1)]

    def both(model: Path, arguments: list[str], which: int, runs: int = 1) -> dict[str, float]:
        return {
            who: statistics.median(
                bench(options.home, model, on, arguments)[which] for _ in range(runs)
            )
            for who, on in DEVICES.items()
        }

    for name in options.models:
        for encoding in options.encodings:
            model, case = quantised(options.home, name, encoding), f"{name} {encoding}"
            group = f"{name_of_peer}, 16 bits" if encoding.endswith("f16") else name_of_peer
            for threads in counts:
                for work, arguments in WORK.items():
                    rates = both(model, [*arguments, "-t", str(threads), "-r", "3"], 0)
                    ratio = rates["ours"] / rates["llama.cpp"]
                    results.record(f"{group} {work} x{threads}", case, ratio, rates, "tokens/s")
            once = ["-n", "0", "-r", "1", "--no-warmup", "-t", str(max(counts))]
            for cost, unit, costs in (
                ("loading", "s", both(model, [*once, "-p", "1"], 1, runs=5)),
                ("memory", "MB", both(model, [*once, "-p", "512"], 2)),
            ):
                ratio = costs["llama.cpp"] / costs["ours"]
                results.record(f"{group} {cost}", case, ratio, costs, unit)
    results.finish(options.json)


if __name__ == "__main__":
    main()
