"""Puts a batch's call chains together from their parts: the kernel's, deferred ones and stack dumps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from perftui.core.arrays import I64, U8, U64, Flags, spans
from perftui.core.binary import Binary
from perftui.core.machine.memory import Memory, Views
from perftui.core.perfdata.cursor import NATIVE
from perftui.core.perfdata.deferred import DeferredTable
from perftui.core.perfdata.features import Feature
from perftui.core.perfdata.header import Header
from perftui.core.perfdata.samples import Decoded
from perftui.core.perfdata.stream import Window
from perftui.core.profile import Flaw, Mode
lazy from perftui.core.unwind.unwinder import Dumps, Unwinder

# An unfinished recording does not name its architecture, but perf asks each for its own set of registers.
_ARCH_BY_REGISTERS = {0xFF0FFF: "x86_64", 0x1FFFFFFFF: "aarch64", 0x4001FFFFFFFF: "aarch64"}
_USER_RETURN = Mode.USER << 1 | 1


class Chains(NamedTuple):
    """Sample i has the addresses from `starts[i]` to `starts[i + 1]`, innermost first."""

    starts: I64
    addresses: U64
    kinds: U8  # mode << 1 | is_return
    flaws: U8  # by sample


class ChainReader:
    def __init__(
        self,
        header: Header,
        memory: Memory,
        binary_of: Callable[[int], Binary],
        deferred: DeferredTable | None,
    ) -> None:
        self._memory = memory
        self._deferred = deferred
        self._depth_limits = np.array([attr.depth_limit for attr in header.attrs])
        self._unwinder = None
        masks = [attr.user_registers * attr.has_stack_dumps for attr in header.attrs]
        self._register_masks = np.array(masks, np.uint64)
        if any(masks):
            arch = header.features.text(Feature.ARCH) or _ARCH_BY_REGISTERS.get(max(masks), "")
            self._unwinder = Unwinder(arch, memory.locate_user, binary_of)

    def read(self, window: Window, samples: Decoded, views: Views) -> Chains:
        starts, addresses, kinds, is_cut, cookies = samples.batch.chains()
        chains = Chains(starts, addresses, kinds, is_cut * np.uint8(Flaw.DEPTH_LIMIT))
        if self._deferred:
            starts, addresses = self._deferred.chains(samples.batch.tid, cookies)
            flaws = (np.diff(starts) == self._depth_limits[samples.recorded_event]) * np.uint8(
                Flaw.DEPTH_LIMIT
            )
            is_return = (_levels(starts) > 0).view(np.uint8)
            chains = _with_user_part(chains, Chains(starts, addresses, is_return, flaws))
        if self._unwinder:
            unwound = self._unwinder.unwind(window.data, self._dumps(window, samples, views, chains))
            user = Chains(unwound.starts, unwound.addresses, unwound.is_return.view(np.uint8), unwound.flaws)
            chains = _with_user_part(chains, user)
        return chains

    def _dumps(self, window: Window, samples: Decoded, views: Views, chains: Chains) -> Dumps:
        parts = samples.batch.parts
        masks = self._register_masks[samples.recorded_event]
        has_chain_instead = (parts["dump_size"] == 0) & (chains.kinds[chains.starts[1:] - 1] == _USER_RETURN)
        return Dumps(
            self._memory.same_code(views.user),
            (np.minimum(parts["abi"], 255) * (masks != 0) * ~has_chain_instead).astype(np.uint8),
            masks,
            parts["registers_at"].astype(np.int64),
            parts["dump_at"].astype(np.int64),
            parts["dump_size"].astype(np.int64),
            window.extent.order != NATIVE,
        )


def sampled_addresses(samples: Decoded) -> Chains:
    count = len(samples.event)
    return Chains(np.arange(count + 1), samples.batch.ip, samples.batch.kind, np.zeros(count, np.uint8))


def innermost(chains: Chains, depth: int) -> Chains:
    """Keeps at most `depth` frames of each chain."""
    is_cut = np.diff(chains.starts) > depth
    if not is_cut.any():
        return chains
    kept = _select(chains, _levels(chains.starts) < depth)
    return kept._replace(flaws=np.where(is_cut, np.uint8(Flaw.DEPTH_LIMIT), chains.flaws))


def _with_user_part(chains: Chains, user: Chains) -> Chains:
    # In user mode, the sampled address already stands for the first user frame.
    is_in_user = chains.kinds[chains.starts[:-1]] >> 1 == Mode.USER
    keep = np.ones(len(user.addresses), np.bool)
    keep[user.starts[:-1][is_in_user & (np.diff(user.starts) > 0)]] = False
    user = _select(user, keep)
    lengths = np.column_stack([np.diff(chains.starts), np.diff(user.starts)]).ravel()
    is_user = np.repeat(np.tile([False, True], len(is_in_user)), lengths)
    addresses, kinds = np.empty(len(is_user), np.uint64), np.empty(len(is_user), np.uint8)
    for part, places in (chains, ~is_user), (user, is_user):
        addresses[places], kinds[places] = part.addresses, part.kinds
    return Chains(chains.starts + user.starts, addresses, kinds, chains.flaws | user.flaws)


def _levels(starts: I64) -> I64:
    """How far each address is from the start of its chain."""
    return np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))


def _select(chains: Chains, keep: Flags) -> Chains:
    return Chains(spans(keep)[chains.starts], chains.addresses[keep], chains.kinds[keep], chains.flaws)
