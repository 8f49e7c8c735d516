"""Notices when weights that a network holds as constants have changed."""

import gc
import operator
from collections.abc import Collection, Sequence

import torch

from ... import _native
from .._tensors import memory_of

_version_of = operator.attrgetter("_version")


def batch_counters(means: Collection[torch.Tensor]) -> list[torch.Tensor]:
    """The `num_batches_tracked` beside each running mean.

    Training updates the statistics without a new version, but not this counter. A graph's inputs
    do not lead to their modules, so those modules' buffers are looked for on the heap.
    """
    wanted = set(map(id, means))
    return [
        each["num_batches_tracked"]
        for each in (gc.get_objects() if means else ())
        if type(each) is dict and id(each.get("running_mean")) in wanted
        if torch.is_tensor(each.get("num_batches_tracked"))
        if not each["num_batches_tracked"].is_inference()
    ]


class Snapshot:
    """Addresses and versions. On the host also a few elements, since `.data` counts no version."""

    def __init__(self, weights: Sequence[torch.Tensor], counters: Sequence[torch.Tensor]):
        # These keep the memory, so that no other weights can come to have its address.
        self._held = [weight.detach() for weight in weights]
        self._sampled = [memory_of(weight) for weight in weights if not weight.is_cuda]
        self._counters = counters
        self._addresses = [*map(torch.Tensor.data_ptr, weights)]
        self._versions = [*map(_version_of, (*weights, *counters))]
        self._fingerprints = _native.fingerprints(self._sampled)

    def matches(self, weights: Sequence[torch.Tensor]) -> bool:
        # The addresses come first: after a storage has been resized, the old ones cannot be read.
        return (
            [*map(torch.Tensor.data_ptr, weights)] == self._addresses
            and [*map(_version_of, (*weights, *self._counters))] == self._versions
            and _native.fingerprints(self._sampled) == self._fingerprints
        )

    def has_changed(self, index: int, weight: torch.Tensor) -> bool:
        return bool(
            weight.data_ptr() != self._addresses[index]
            or weight._version != self._versions[index]
            or _native.fingerprints(self._sampled[index : index + 1])
            != self._fingerprints[index : index + 1]
        )
