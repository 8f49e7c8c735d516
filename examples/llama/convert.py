"""Downloads a Llama with SmolLM's tokeniser, and writes it as a GGUF file in f16."""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import deserialize


def describe(writer: Any, folder: Path, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokeniser = json.loads((folder / "tokenizer.json").read_bytes())
    numbers = tokeniser["model"]["vocab"]
    kinds = [gguf.TokenType.NORMAL] * len(numbers)
    for added in tokeniser["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(numbers, key=numbers.__getitem__))
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: Any, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    features = config["hidden_size"] // config["num_attention_heads"]
    for name, stored in sorted(deserialize((folder / "model.safetensors").read_bytes())):
        if stored["dtype"] != "BF16":
            raise SystemExit(f"{name} has type {stored['dtype']}; expected BF16")
        bits = np.frombuffer(stored["data"], np.uint16).astype(np.uint32) << 16
        values = bits.view(np.float32).reshape(stored["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # The checkpoint pairs a head's halves for the rotation, and llama.cpp neighbours.
            halves = values.reshape(-1, 2, features // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        narrow = values.astype(np.float16) if values.ndim > 1 else values
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), narrow)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    options = parser.parse_args()
    folder = Path(snapshot_download(options.model, allow_patterns=["*.json", "*.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    unfinished = options.output.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    describe(writer, folder, config)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(options.output)


if __name__ == "__main__":
    main()
