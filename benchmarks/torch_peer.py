"""The benchmark's models as PyTorch's own libraries write them, with an ONNX file's weights."""

from collections.abc import Callable
from typing import Any

import onnx
import torch
import torchvision
import transformers
from model_zoo import Case
from onnx import numpy_helper


def _weights_of(case: Case) -> dict[str, Any]:
    graph = onnx.load(case.path).graph
    weights = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
    # An export stores a linear layer's weights transposed, and names only its node.
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            name = node.name.strip("/").replace("/", ".").replace("MatMul", "weight")
            weights[name] = weights.pop(node.input[1]).T
    return weights


def module_for(case: Case, feeds: dict[str, Any], precision: str) -> Callable[[], Any]:
    """Enqueues one eager run, and gives its result."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "f32"
    torch.backends.cudnn.benchmark = True
    is_text = case.name.startswith("minilm")
    if is_text:
        sizes = transformers.BertConfig(
            hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
        )
        module = transformers.BertModel(sizes, add_pooling_layer=False)
    else:
        module = getattr(torchvision.models, case.name)()
    module.load_state_dict(_weights_of(case), strict=False)  # The results are compared.
    module.eval().cuda()

    def run() -> Any:
        with torch.inference_mode(), torch.autocast("cuda", enabled=precision == "f16"):
            return module(**feeds)[0] if is_text else module(feeds["image"])

    return run


def graph_replay(run: Callable[[], Any]) -> Callable[[], None]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return lambda: graph.replay()
