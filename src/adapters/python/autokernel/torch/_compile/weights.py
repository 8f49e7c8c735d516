"""Notices when weights that a network holds as constants have changed."""

import collections
import operator
from collections.abc import Sequence

import torch

from ... import _native
from .._tensors import memory_of

_version_of = operator.attrgetter("_version")
_BATCH_BYTES = 1 << 24
_ALONE_BYTES = 1 << 21  # From here on, a launch costs less than a copy into a batch.


def _words_of(weight: torch.Tensor) -> torch.Tensor:
    """All the memory that it spans, as the widest integers that fit."""
    last = sum((size - 1) * step for size, step in zip(weight.shape, weight.stride(), strict=True))
    flat = weight.as_strided([last + 1 if weight.numel() else 0], [1])
    bounds = flat.nbytes | flat.storage_offset() * flat.itemsize
    words = (torch.int64, torch.int32, torch.int16, torch.uint8)
    return flat.view(next(word for word in words if bounds % word.itemsize == 0))


def _joined(parts: list[torch.Tensor]) -> torch.Tensor:
    """Several times as fast as `cat`."""
    if len(parts) == 1:
        return parts[0]
    sizes = [*map(len, parts)]
    joined = parts[0].new_empty(sum(sizes))
    torch._foreach_copy_(joined.split(sizes), parts)
    return joined


class _HostContents:
    def __init__(self, weights: Sequence[torch.Tensor]):
        self._arrays = [*map(memory_of, weights)]
        self._checksums = _native.checksums(self._arrays)
        self._differs = False

    def mark(self) -> None:
        pass

    def compare(self) -> None:
        self._differs = _native.checksums(self._arrays) != self._checksums

    def differs(self) -> bool:
        return self._differs

    def has_changed(self, index: int) -> bool:
        return _native.checksums([self._arrays[index]]) != [self._checksums[index]]


class _CudaContents:
    """Compares the weights with copies. One CUDA graph does it, beside the work enqueued since `mark`."""

    def __init__(self, weights: Sequence[torch.Tensor]):
        self._words = [*map(_words_of, weights)]
        batches = collections.defaultdict(list)
        bytes_so_far = 0
        for index, words in enumerate(self._words):
            bytes_so_far += words.nbytes if words.nbytes < _ALONE_BYTES else 0
            alone = index if words.nbytes >= _ALONE_BYTES else None
            batches[words.dtype, bytes_so_far // _BATCH_BYTES, alone].append(index)
        self._copies: dict[int, torch.Tensor] = {}
        pairs = []
        for indices in batches.values():
            parts = [self._words[index] for index in indices]
            pairs.append((parts, copy := torch.cat(parts)))
            self._copies.update(zip(indices, copy.split([*map(len, parts)]), strict=True))
        self._stream = torch.cuda.current_stream(weights[0].device)
        self._own_stream, self._earlier_work = (
            torch.cuda.Stream(weights[0].device),
            torch.cuda.Event(),
        )
        self._verdict = torch.zeros((), dtype=torch.bool, device="cpu", pin_memory=True)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(self._own_stream):
            self._graph.capture_begin(capture_error_mode="thread_local")
            try:
                sizes = [len(copy) for _, copy in pairs]
                unequal = torch.empty(sum(sizes), dtype=torch.bool, device=weights[0].device)
                for (parts, copy), flags in zip(pairs, unequal.split(sizes), strict=True):
                    torch.ne(_joined(parts), copy, out=flags)
                self._verdict.copy_(unequal.any(), non_blocking=True)
            finally:
                self._graph.capture_end()

    def mark(self) -> None:
        self._earlier_work.record(self._stream)

    def compare(self) -> None:
        with torch.cuda.stream(self._own_stream):
            self._earlier_work.wait(self._own_stream)
            self._graph.replay()

    def differs(self) -> bool:
        self._own_stream.synchronize()
        return bool(self._verdict)

    def has_changed(self, index: int) -> bool:
        return not torch.equal(self._words[index], self._copies[index])


class Snapshot:
    """Their addresses, and of those that are `copied` the contents, or if `frozen` only the versions."""

    def __init__(self, weights: Sequence[torch.Tensor], copied: Sequence[int], frozen: bool):
        # These keep the memory, so that no other weights can come to have its address.
        self._held = [weight.detach() for weight in weights]
        self._addresses = [*map(torch.Tensor.data_ptr, weights)]
        self._versions = [*map(_version_of, weights)] if frozen else None
        self._places = {} if frozen else {index: place for place, index in enumerate(copied)}
        kind = _CudaContents if self._places and weights[0].is_cuda else _HostContents
        with torch.inference_mode(False):
            self.contents = kind([self._held[index] for index in self._places])

    def lies_at(self, weights: Sequence[torch.Tensor]) -> bool:
        """Ask before comparing the contents: a storage that was resized has left its address."""
        return [*map(torch.Tensor.data_ptr, weights)] == self._addresses and (
            self._versions is None or [*map(_version_of, weights)] == self._versions
        )

    def has_changed(self, index: int, weight: torch.Tensor) -> bool:
        if weight.data_ptr() != self._addresses[index]:
            return True
        if self._versions is not None:
            return bool(weight._version != self._versions[index])
        return index in self._places and self.contents.has_changed(self._places[index])
