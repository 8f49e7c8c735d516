"""The entry point that `torch.compile` finds under the name "autokernel"."""

import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch.fx import Graph, GraphModule, Node

from . import nodes, report
from .host_scalars import fold_host_scalars
from .options import Options, options_from
from .partition import Partition
from .region import Region
from .report import Left
from .runner import Runner

_NEEDS_GRADIENTS = "gradients are needed; run it under torch.no_grad() or torch.inference_mode()"


def compile_graph(
    module: GraphModule,
    inputs: Sequence[Any],
    options: Mapping[str, bool] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """Inductor's modes mean nothing here, but libraries pass them whatever the back end."""
    settings = options_from(options or {})
    forward = module.forward
    if any(map(nodes.needs_gradient, module.graph.nodes)):
        left = [Left("the whole graph", _NEEDS_GRADIENTS)]
        warnings.warn(f"AutoKernel leaves a graph to PyTorch: {_NEEDS_GRADIENTS}", stacklevel=1)
    elif culprit := next(filter(nodes.changes_layout, module.graph.nodes), None):
        reason = f"{nodes.name_of(culprit)} changes a tensor's shape in place"
        left = [nodes.left(culprit, reason)._replace(op="the whole graph")]
    else:
        fold_host_scalars(module.graph)
        partition = Partition(module.graph, inputs)
        forward, left = _with_networks(module, partition, inputs, settings), partition.left
    if left and settings.strict:
        raise RuntimeError(f"AutoKernel cannot take {left[0].op}: {left[0].reason}")

    def run(*arguments: Any) -> Any:
        report.note_left(run, left)
        return forward(*arguments)

    return run if left else forward


def _with_networks(
    module: GraphModule, partition: Partition, inputs: Sequence[Any], options: Options
) -> Any:
    given = dict(zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True))
    graph = Graph()
    copies: dict[Node, Node] = {}
    for part in partition:
        runner = Runner.of(part, given, options) if isinstance(part, Region) else None
        if runner is not None:
            results = graph.call_function(_calling(runner), (*map(copies.get, runner.arguments),))
            for index, node in enumerate(runner.results):
                copies[node] = graph.call_function(operator.getitem, (results, index))
            continue
        for node in part.nodes if isinstance(part, Region) else [part]:
            copies[node] = graph.node_copy(node, copies.__getitem__)
    return GraphModule(module, graph).forward


def _calling(runner: Runner) -> Callable[..., Any]:
    def network(*arguments: Any) -> Any:  # FX can name only functions in the code that it writes.
        return runner.run(arguments)

    return network
