"""Builds convolutional networks as ONNX models, from weights with timm's names."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from onnx import TensorProto, helper, numpy_helper

Floats = npt.NDArray[np.float32]
# Gives the weights of a name, which must have that shape.
Weights = Callable[[str, tuple[int, ...]], Floats]

RESNETS = {"resnet18": ((2, 2, 2, 2), False), "resnet50": ((3, 4, 6, 3), True)}


def stored(arrays: Mapping[str, Floats]) -> Weights:
    return lambda name, shape: arrays[name].reshape(shape)


def seeded(seed: int) -> Weights:
    """Random weights that keep activations near 1."""
    random = np.random.default_rng(seed)

    def make(name: str, shape: tuple[int, ...]) -> Floats:
        if len(shape) > 1:
            values = random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape)
        elif name.endswith(("weight", "running_var")):
            values = random.uniform(0.5, 1.2, shape)
        else:
            values = random.normal(0, 0.1, shape)
        return values.astype(np.float32)

    return make


class _Network:
    def __init__(self, weights: Weights):
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self.channels = {"image": 3}

    def constant(self, name: str, *shape: int) -> str:
        self._constants.append(numpy_helper.from_array(self._weights(name, shape), name))
        return name

    def node(self, op: str, name: str, inputs: Sequence[str], **attributes: Any) -> str:
        self._nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        self.channels[name] = self.channels[inputs[0]]
        return name

    def relu(self, x: str) -> str:
        return self.node("Relu", f"{x}.relu", [x])

    def relu6(self, x: str) -> str:
        bounds = [f"{x}.least", f"{x}.most"]
        self._constants += map(numpy_helper.from_array, np.array([0, 6], np.float32), bounds)
        return self.node("Clip", f"{x}.relu6", [x, *bounds])

    def swish(self, x: str) -> str:
        return self.node("Mul", f"{x}.swish", [x, self.node("Sigmoid", f"{x}.gate", [x])])

    def conv(
        self, x: str, name: str, norm: str, filters: int, size: int, stride: int, groups: int = 1
    ) -> str:
        weights = self.constant(f"{name}.weight", filters, self.channels[x] // groups, size, size)
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": groups}
        x = self.node("Conv", name, [x, weights], **window)
        self.channels[x] = filters
        parts = ("weight", "bias", "running_mean", "running_var")
        statistics = [self.constant(f"{norm}.{part}", filters) for part in parts]
        return self.node("BatchNormalization", norm, [x, *statistics])

    def classifier(self, x: str, classes: int) -> bytes:
        x = self.node("Flatten", "flatten", [self.node("GlobalAveragePool", "pool", [x])])
        weights = self.constant("fc.weight", classes, self.channels[x])
        self.node("Gemm", "logits", [x, weights, self.constant("fc.bias", classes)], transB=1)
        image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["n", 3, "h", "w"])
        logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["n", classes])
        graph = helper.make_graph(self._nodes, "network", [image], [logits], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())


def resnet(kind: str, weights: Weights, width: int = 64, classes: int = 1000) -> bytes:
    net = _Network(weights)
    depths, has_bottlenecks = RESNETS[kind]
    x = net.relu(net.conv("image", "conv1", "bn1", width, 7, 2))
    x = net.node("MaxPool", "maxpool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate(depths):
        for block in range(depth):
            name, filters = f"layer{stage + 1}.{block}", width << stage
            stride = 2 if stage > 0 and block == 0 else 1
            layers = [(filters, 3, stride), (filters, 3, 1)]
            if has_bottlenecks:
                layers = [(filters, 1, 1), (filters, 3, stride), (4 * filters, 1, 1)]
            y = x
            for i, layer in enumerate(layers, 1):
                y = net.conv(
                    y if i == 1 else net.relu(y), f"{name}.conv{i}", f"{name}.bn{i}", *layer
                )
            if stride > 1 or net.channels[x] != net.channels[y]:
                side = f"{name}.downsample"
                x = net.conv(x, f"{side}.0", f"{side}.1", net.channels[y], 1, stride)
            x = net.relu(net.node("Add", name, [y, x]))
    return net.classifier(x, classes)


def mobilenet_v1(
    weights: Weights, width: int = 32, classes: int = 1000, swish: bool = False
) -> bytes:
    net = _Network(weights)
    activate = net.swish if swish else net.relu
    x = activate(net.conv("image", "stem", "stem.bn", width, 3, 2))
    for i, octave in enumerate([1, 2, 2, 3, 3, 4, 4, 4, 4, 4, 4, 5, 5]):
        channels, filters = net.channels[x], width << octave
        stride = 2 if i > 0 and filters > channels else 1
        x = activate(net.conv(x, f"dw{i}", f"dw{i}.bn", channels, 3, stride, channels))
        x = activate(net.conv(x, f"pw{i}", f"pw{i}.bn", filters, 1, 1))
    return net.classifier(x, classes)


def mobilenet_v2(weights: Weights, width: int = 8, classes: int = 1000) -> bytes:
    net = _Network(weights)
    x = net.relu6(net.conv("image", "stem", "stem.bn", 4 * width, 3, 2))
    stages = [(2, 1, 1), (3, 2, 2), (4, 3, 2), (8, 4, 2), (12, 3, 1), (20, 3, 2), (40, 1, 1)]
    for stage, (widths, depth, first_stride) in enumerate(stages):
        for block in range(depth):
            name, stride, y = f"blocks.{stage}.{block}", first_stride if block == 0 else 1, x
            if stage > 0:
                y = net.relu6(net.conv(y, f"{name}.up", f"{name}.bn1", 6 * net.channels[x], 1, 1))
            wide = net.channels[y]
            y = net.relu6(net.conv(y, f"{name}.dw", f"{name}.bn2", wide, 3, stride, wide))
            y = net.conv(y, f"{name}.down", f"{name}.bn3", widths * width, 1, 1)
            x = net.node("Add", name, [y, x]) if block > 0 else y
    return net.classifier(net.relu6(net.conv(x, "head", "head.bn", 160 * width, 1, 1)), classes)
