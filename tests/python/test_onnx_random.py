"""Seeded random graphs against ONNX Runtime, with shapes that change and tensors that are empty."""

import itertools
import os

import numpy as np
from onnx import TensorProto
from onnx_models import Ours, Writer, floats, theirs

SEED = int(os.environ.get("AUTOKERNEL_TEST_SEED", "0"))
GRAPHS = 600 if os.environ.get("AUTOKERNEL_TEST_THOROUGH") else 60


class RandomGraph:
    """Every value has four axes. An extent is a number, or a name if it changes with the input."""

    def __init__(self, random, channels):
        self.random, self.add, self.names = random, Writer(), map(str, itertools.count())
        self.shapes = {"x": ("n", channels, "h", "w")}
        steps = [getattr(self, name) for name in sorted(vars(RandomGraph)) if name[:5] == "step_"]
        while len(self.shapes) < 10:
            x = self.pick(list(self.shapes)[-3:])
            if made := self.pick(steps)(x, self.shapes[x], self.pick(range(4))):
                self.shapes[made[0]] = tuple(made[1])

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def weights(self, *shape):
        return floats(self.random, *shape) / np.float32(np.prod(shape[1:]) ** 0.5)

    def changed(self, shape, axis, extent=None):
        return (*shape[:axis], extent or next(self.names), *shape[axis + 1 :])

    def resized(self, shape):
        return self.changed(self.changed(shape, 2), 3)

    def step_unary(self, x, shape, axis):
        ops = [
            "Relu",
            "Tanh",
            "Sigmoid",
            "Erf",
            "Neg",
            "HardSwish",
            "Gelu",
            "LeakyRelu",
            "Sin",
            "Atan",
            "Binarizer",  # Declined, so that graphs fall into parts.
        ]
        return self.add(self.pick(ops), x), shape

    def step_binary(self, x, shape, axis):
        def fits(other):
            return all(a in (b, 1) for a, b in zip(other, shape, strict=True))

        others = [name for name, other in self.shapes.items() if fits(other)]
        operands = [x, self.pick([*others, 0.5])][:: self.pick([1, -1])]
        return self.add(self.pick(["Add", "Sub", "Mul", "Max", "Min"]), *operands), shape

    def step_where(self, x, shape, axis):
        return self.add("Where", self.add("Less", x, 0.0), self.add("Neg", x), x), shape

    def step_transpose(self, x, shape, axis):
        order = self.random.permutation(4).tolist()
        return self.add("Transpose", x, perm=order), [shape[i] for i in order]

    def step_reduce(self, x, shape, axis):
        # ONNX leaves the mean of nothing open.
        ops = ["ReduceSum", "ReduceMean", "ReduceMax"][: 3 if isinstance(shape[axis], int) else 1]
        return self.add(self.pick(ops), x, [axis]), self.changed(shape, axis, 1)

    def step_softmax(self, x, shape, axis):
        return self.add("Softmax", self.add("Tanh", x), axis=axis), shape

    def step_dense(self, x, shape, axis):
        if isinstance(shape[3], int):
            width = self.pick([1, 8, 19])
            y = self.add("MatMul", x, self.weights(width, shape[3]).T.copy())
            y = self.add("Add", y, floats(self.random, width))
            if axis == 0:
                y = self.add("LayerNormalization", y, floats(self.random, width), epsilon=0.1)
            return y, self.changed(shape, 3, width)

    def step_attention(self, x, shape, axis):
        x = self.add("Tanh", x)
        scores = self.add("MatMul", x, self.add("Transpose", x, perm=[0, 1, 3, 2]))
        return self.add("MatMul", self.add("Softmax", scores), x), shape

    def step_conv(self, x, shape, axis):
        if isinstance(shape[1], int):
            size, groups = self.pick([1, 3, 3]), self.pick([1, 1, shape[1]])
            filters = self.pick([3, 16]) if groups == 1 else groups
            weights = self.weights(filters, shape[1] // groups, size, size)
            window = {"pads": [size // 2] * 4, "strides": [1 + axis // 3] * 2, "group": groups}
            y = self.add("Conv", x, weights, floats(self.random, filters), **window)
            return y, self.changed(self.resized(shape) if axis == 3 else shape, 1, filters)

    def step_norm(self, x, shape, axis):
        if isinstance(shape[1], int):
            vectors = 1 + self.random.random((4, shape[1]), np.float32)
            return self.add("BatchNormalization", x, *vectors), shape

    def step_pool(self, x, shape, axis):
        window = {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [1 + axis % 2] * 2}
        return self.add(self.pick(["MaxPool", "AveragePool"]), x, **window), self.resized(shape)

    def step_resize(self, x, shape, axis):
        scales, mode = np.float32([1, 1, 2, 2]), self.pick(["nearest", "linear"])
        return self.add("Resize", x, "", scales, mode=mode), self.resized(shape)

    def step_slice(self, x, shape, axis):
        start, end, step = self.pick([(1, 99, 1), (0, -1, 2), (-1, -99, -1), (2, 2, 1)])
        return self.add("Slice", x, [start], [end], [axis], [step]), self.changed(shape, axis)

    def step_concat(self, x, shape, axis):
        return self.add("Concat", x, self.add("Neg", x), axis=axis), self.changed(shape, axis)

    def step_gather(self, x, shape, axis):
        if isinstance(shape[axis], int):
            indices = self.random.integers(-shape[axis], shape[axis], 4)
            return self.add("Gather", x, indices, axis=axis), self.changed(shape, axis, 4)

    def step_reshape(self, x, shape, axis):
        flat = self.add("Relu", self.add("Flatten", x, axis=axis))
        return self.add("Reshape", flat, self.add("Shape", x), allowzero=1), shape

    def step_ramp(self, x, shape, axis):
        places = self.add("Range", 0, self.add("Gather", self.add("Shape", x), 3), 1)
        return self.add("Add", x, self.add("Cast", places, to=TensorProto.FLOAT)), shape


def test_whatever_onnx_runtime_runs_we_run_with_its_results(backend):
    compared = empty = 0
    for index in range(GRAPHS):
        random = np.random.default_rng([SEED, index])
        channels = int(random.choice([1, 3, 8]))
        graph = RandomGraph(random, channels)
        outputs = list(graph.shapes)[:0:-4]
        model = graph.add.model({"x": floats(random, 1, 1, 1, 1)}, outputs)
        ours = Ours(model, backend, fallback=True, optimise=index % 2 == 0, profile=False)
        reference = theirs(model, optimise=False)  # Its blocked layouts crash on empty tensors.
        sizes = [random.choice([0, 1, 1, 2, 2, 3, 5, 6, 9], 3) for _ in range(5)]
        for n, h, w in (*sizes, sizes[0]):
            feeds = {"x": floats(random, min(n, 3), channels, h, w)}
            try:
                expected = reference.run(None, feeds)
            except Exception:  # noqa: BLE001, S112  Its errors have no base of their own.
                continue
            case = f"graph {index} on {feeds['x'].shape}"
            for result, wanted in zip(ours.run(feeds), expected, strict=True):
                tolerance = 1e-4 * np.abs(wanted).max(initial=1)
                np.testing.assert_allclose(result, wanted, 0, tolerance, False, case, strict=True)
            compared += 1
            empty += any(each.size == 0 for each in expected)
    assert compared > 3 * GRAPHS
    assert empty > GRAPHS / 2
