"""Builds Llamas as ONNX models, in the form that onnxruntime-genai's builder gives them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from networks import Floats, Weights
from onnx import TensorProto, helper, numpy_helper

BLOCK = 32


@dataclass
class Llama:
    layers: int
    width: int
    hidden: int
    heads: int
    groups: int
    words: int
    positions: int = 8192
    base: float = 1e5


SMOLLM2 = Llama(30, 576, 1536, 9, 3, 49152)
# The shape of Llama 3.2 1B, with a smaller vocabulary.
BILLION = Llama(16, 2048, 8192, 32, 8, 32768)


def pretrained(name: str) -> Weights:
    """From a checkpoint in bf16."""
    from huggingface_hub import hf_hub_download
    from safetensors import deserialize

    stored = dict(deserialize(Path(hf_hub_download(name, "model.safetensors")).read_bytes()))

    def find(key: str, shape: tuple[int, ...]) -> Floats:
        bits = np.frombuffer(stored[key]["data"], np.uint16).astype(np.uint32) << 16
        return bits.view(np.float32).reshape(shape)

    return find


def in_blocks(matrix: Floats) -> tuple[Any, Floats]:
    """The rows in 4 bits, and their scales."""
    blocks = matrix.reshape(len(matrix), -1, BLOCK)
    scales = np.take_along_axis(blocks, np.abs(blocks).argmax(-1, keepdims=True), -1) / -8
    steps = np.rint(blocks / np.where(scales == 0, 1, scales) + 8).clip(0, 15).astype(np.uint8)
    return steps[..., ::2] | steps[..., 1::2] << 4, scales[..., 0].astype(np.float32)


class _Writer:
    def __init__(self, llama: Llama, weights: Weights, quantised: bool):
        self.llama, self.weights, self.quantised = llama, weights, quantised
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, values: Any) -> str:
        name = f"constant.{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def node(
        self, op: str, inputs: list[str], *others: str, name: str = "", **settings: Any
    ) -> str:
        domain, _, op = op.rpartition("::")
        name = name or f"{op}.{len(self.nodes)}"
        outputs = [name, *others]
        self.nodes.append(helper.make_node(op, inputs, outputs, name, domain=domain, **settings))
        return name

    def stored(self, matrix: Floats) -> list[str]:
        return [*map(self.constant, in_blocks(matrix) if self.quantised else [matrix.T])]

    def matmul(self, x: str, stored: list[str], shape: tuple[int, ...], name: str = "") -> str:
        if not self.quantised:
            return self.node("MatMul", [x, *stored], name=name)
        form: dict[str, Any] = {"N": shape[0], "K": shape[1], "block_size": BLOCK}
        op = "com.microsoft::MatMulNBits"
        return self.node(op, [x, *stored], name=name, bits=4, accuracy_level=4, **form)

    def dense(self, x: str, depth: int, columns: dict[str, int]) -> str:
        parts = [self.weights(f"{name}.weight", (count, depth)) for name, count in columns.items()]
        matrix = np.concatenate(parts)
        return self.matmul(x, self.stored(matrix), matrix.shape)

    def gains(self, name: str) -> str:
        return self.constant(self.weights(f"{name}.weight", (self.llama.width,)))

    def skip_norm(self, x: str, added: str, name: str) -> tuple[str, str]:
        op, total = "com.microsoft::SkipSimplifiedLayerNormalization", f"{name}.sum"
        return total, self.node(op, [x, added, self.gains(name)], "", "", total, epsilon=1e-5)

    def attention(self, x: str, layer: int, shared: list[str]) -> str:
        llama, name = self.llama, f"model.layers.{layer}.self_attn"
        keys = llama.width // llama.heads * llama.groups
        columns = {f"{name}.q_proj": llama.width, f"{name}.k_proj": keys, f"{name}.v_proj": keys}
        pasts = [f"past_key_values.{layer}.{which}" for which in ("key", "value")]
        mixed = self.node(
            "com.microsoft::GroupQueryAttention",
            [self.dense(x, llama.width, columns), "", "", *pasts, *shared],
            *(past.replace("past_key_values", "present") for past in pasts),
            num_heads=llama.heads,
            kv_num_heads=llama.groups,
            do_rotary=1,
        )
        return self.dense(mixed, llama.width, {f"{name}.o_proj": llama.width})

    def feed_forward(self, x: str, layer: int) -> str:
        llama, name = self.llama, f"model.layers.{layer}.mlp"
        gate = self.dense(x, llama.width, {f"{name}.gate_proj": llama.hidden})
        up = self.dense(x, llama.width, {f"{name}.up_proj": llama.hidden})
        x = self.node("Mul", [self.node("Mul", [gate, self.node("Sigmoid", [gate])]), up])
        return self.dense(x, llama.hidden, {f"{name}.down_proj": llama.width})

    def lengths_and_tables(self) -> list[str]:
        one, features = self.constant([1]), self.llama.width // self.llama.heads
        counts = self.node("ReduceSum", ["attention_mask", one], keepdims=0)
        total = self.node("Gather", [self.node("Shape", ["attention_mask"]), self.constant(1)])
        lengths = [self.node("Sub", [counts, one]), total]
        rates = self.llama.base ** -(np.arange(0, features, 2) / features)
        angles = np.outer(np.arange(self.llama.positions), rates)
        return [self.node("Cast", [each], to=TensorProto.INT32) for each in lengths] + [
            self.constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin)
        ]

    def whole(self) -> None:
        llama, shared = self.llama, self.lengths_and_tables()
        table = self.weights("model.embed_tokens.weight", (llama.words, llama.width))
        if self.quantised:
            stored = self.stored(table)
            rows = self.node("Reshape", [stored[0], self.constant([llama.words, llama.width // 2])])
            op = "com.microsoft::GatherBlockQuantized"
            x = self.node(op, [rows, "input_ids", stored[1]], bits=4, block_size=BLOCK)
        else:
            rows = self.constant(table)
            x, stored = self.node("Gather", [rows, "input_ids"]), [self.node("Transpose", [rows])]
        norms = [f"model.layers.{i}.input_layernorm" for i in range(llama.layers)] + ["model.norm"]
        normal = self.node("SimplifiedLayerNormalization", [x, self.gains(norms[0])], epsilon=1e-5)
        for layer in range(llama.layers):
            middle = f"model.layers.{layer}.post_attention_layernorm"
            x, normal = self.skip_norm(x, self.attention(normal, layer, shared), middle)
            x, normal = self.skip_norm(x, self.feed_forward(normal, layer), norms[layer + 1])
        self.matmul(normal, stored, table.shape, "logits")


def decoder(llama: Llama, weights: Weights, quantised: bool) -> bytes:
    writer = _Writer(llama, weights, quantised)
    writer.whole()
    describe = helper.make_tensor_value_info

    def caches(prefix: str) -> list[Any]:
        shape = ["batch", llama.groups, prefix, llama.width // llama.heads]
        names = (f"{prefix}.{i}.{which}" for i in range(llama.layers) for which in ("key", "value"))
        return [describe(name, TensorProto.FLOAT, shape) for name in names]

    inputs = [
        describe("input_ids", TensorProto.INT64, ["batch", "tokens"]),
        describe("attention_mask", TensorProto.INT64, ["batch", "total"]),
        *caches("past_key_values"),
    ]
    logits = describe("logits", TensorProto.FLOAT, ["batch", "tokens", llama.words])
    outputs = [logits, *caches("present")]
    graph = helper.make_graph(writer.nodes, "llama", inputs, outputs, writer.constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())
