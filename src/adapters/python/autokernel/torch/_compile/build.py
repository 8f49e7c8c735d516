"""A network for one set of weights, which runs only while they are unchanged."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ... import _native
from .network import Network
from .report import Declined
from .weights import Snapshot

Outcome = tuple[Network, list[torch.Tensor]]


@dataclasses.dataclass
class Build:
    network: Network | str  # Or why there is none.
    context: _native.Context
    constants: dict[str, int]  # Their positions among the arguments.
    in_place: dict[int, int]  # By position, the addresses of those that it reads where they lie.
    snapshot: Snapshot
    watchers: list[Any]  # They drop the build when one of its weights is freed.
    short_lives: int  # Of the builds before it, in a row.
    runs: int = 0

    def run(
        self,
        arguments: Sequence[Any],
        kernels: set[str] | None,
        meanwhile: Callable[[], None] | None = None,
    ) -> Outcome:
        self.runs += 1
        if isinstance(self.network, str):
            raise Declined(self.network)
        return self.network, self.network.run(arguments, kernels, meanwhile)

    def run_if_current(self, arguments: Sequence[Any], kernels: set[str] | None) -> Outcome | None:
        """None if the weights have changed."""
        contents = self.snapshot.contents
        if not self._has_its_weights(arguments):
            return None
        contents.mark()
        contents.compare()
        return None if contents.differs() else self.run(arguments, kernels)

    def run_ahead(self, arguments: Sequence[Any], kernels: set[str] | None) -> Outcome | None:
        """The same for a run that can be repeated. The copied weights are checked while it runs."""
        if isinstance(self.network, str):
            return self.run_if_current(arguments, kernels)
        addresses = map(torch.Tensor.data_ptr, map(arguments.__getitem__, self.in_place))
        if [*addresses] != [*self.in_place.values()]:
            return None
        contents, is_comparing = self.snapshot.contents, False

        def check() -> None:
            nonlocal is_comparing
            if is_comparing := self._has_its_weights(arguments):
                contents.compare()

        contents.mark()
        try:
            outcome = self.run(arguments, kernels, check)
        finally:
            is_current = is_comparing and not contents.differs()
        return outcome if is_current else None

    def _has_its_weights(self, arguments: Sequence[Any]) -> bool:
        return self.snapshot.lies_at([*map(arguments.__getitem__, self.constants.values())])
