"""Names the events of a recording, and puts them in their groups."""

from collections.abc import Sequence

from perftui.core.perfdata import features
from perftui.core.perfdata.attrs import Attr, BranchFilter, Field
from perftui.core.perfdata.features import Feature
from perftui.core.perfdata.header import Header
from perftui.core.printable import printable
from perftui.core.profile import Event, StackSource

_HARDWARE, _SOFTWARE, _TRACEPOINT, _CACHE, _RAW, _BREAKPOINT = range(6)
_HARDWARE_NAMES = (
    *(
        "cycles",
        "instructions",
        "cache-references",
        "cache-misses",
        "branches",
        "branch-misses",
        "bus-cycles",
    ),
    *("stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"),
)
_SOFTWARE_NAMES = (
    *("cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults"),
    *("major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches"),
)
_CACHES = ("L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node")
_CACHE_ACCESSES = ("loads", "stores", "prefetches")
_CACHE_MISSES = ("load-misses", "store-misses", "prefetch-misses")
_ANONYMOUS_GROUP = "{anon_group}"


def events(header: Header, lost: Sequence[int]) -> list[Event]:
    leaders = list(range(len(header.attrs)))
    group_names = {}
    grouped = 0
    for group in header.features.read(Feature.GROUP_DESC, features.groups) or ():
        if group.leader < group.leader + group.members <= len(leaders) and group.leader >= grouped:
            grouped = group.leader + group.members
            leaders[group.leader : grouped] = [group.leader] * group.members
            group_names[group.leader] = "" if group.name == _ANONYMOUS_GROUP else group.name
    attrs = header.attrs
    # A member whose value the leader's samples carry has those samples' stacks and branches too.
    sampled = [
        attrs[leader] if attrs[leader].has_counter_values else attr
        for attr, leader in zip(attrs, leaders, strict=True)
    ]
    return [
        Event(
            name,
            attrs[number].type,
            attrs[number].config,
            leaders[number],
            group_names.get(number, ""),
            _stack_source(sampler),
            has_branches=sampler.has_branches,
            has_every_branch=sampler.has_branches and BranchFilter.ANY in sampler.branch_filter,
            has_time=Field.TIME in sampler.fields,
            lost_samples=lost[number],
        )
        for number, (name, sampler) in enumerate(zip(event_names(header), sampled, strict=True))
    ]


def _stack_source(attr: Attr) -> StackSource:
    if attr.has_lbr_stacks:
        return StackSource.LBR
    if attr.has_stack_dumps:
        return StackSource.DWARF
    return StackSource.FRAME_POINTERS if Field.CALLCHAIN in attr.fields else StackSource.NONE


def event_names(header: Header) -> list[str]:
    """As they were given to the recorder, if it kept them; else made up from what they count."""
    described = header.features.read(Feature.EVENT_DESC, features.event_names) or []
    by_id = {entry.ids[0]: entry.name for entry in described if entry.ids} | header.names_by_id
    by_place = [entry.name for entry in described] or _simpleperf_names(header)
    if len(by_place) != len(header.attrs):
        by_place = [""] * len(header.attrs)
    tracepoints = header.names_by_config | (
        header.features.read(Feature.TRACING_DATA, features.tracepoint_names) or {}
    )
    pmus = header.features.read(Feature.PMU_MAPPINGS, features.pmu_names) or {}
    return [
        next((by_id[number] for number in attr.ids if by_id.get(number)), name)
        or _made_up_name(attr, tracepoints, pmus)
        for attr, name in zip(header.attrs, by_place, strict=True)
    ]


def _simpleperf_names(header: Header) -> list[str]:
    facts = header.features.read(Feature.SIMPLEPERF_META_INFO, features.simpleperf_facts) or {}
    rows = [line.rsplit(b",", 2) for line in facts.get("event_type_info", b"").splitlines()]
    names = {tuple(row[1:]): printable(row[0]) for row in rows}
    return [names.get((b"%d" % attr.type, b"%d" % attr.config), "") for attr in header.attrs]


def _made_up_name(attr: Attr, tracepoints: dict[int, str], pmus: dict[int, str]) -> str:
    if attr.type == _TRACEPOINT:
        return tracepoints.get(attr.config, f"tracepoint {attr.config}")
    name = _generic_name(attr.type, attr.config & 0xFFFFFFFF)
    if not name:
        pmu = pmus.get(attr.type, f"type {attr.type}")
        name = f"raw {attr.config:#x}" if attr.type == _RAW else f"{pmu}/config={attr.config:#x}/"
    elif core_type := attr.config >> 32:  # on a hybrid CPU
        name = f"{pmus.get(core_type, f'type {core_type}')}/{name}/"
    modifiers = _modifiers(attr)
    return f"{name}{'' if name.endswith('/') or not modifiers else ':'}{modifiers}"


def _generic_name(kind: int, config: int) -> str:
    if kind in (_HARDWARE, _SOFTWARE):
        return "".join((_HARDWARE_NAMES if kind == _HARDWARE else _SOFTWARE_NAMES)[config : config + 1])
    cache, operation, result = config & 0xFF, config >> 8 & 0xFF, config >> 16
    if kind == _CACHE and cache < len(_CACHES) and operation < len(_CACHE_ACCESSES):
        return f"{_CACHES[cache]}-{(_CACHE_MISSES if result else _CACHE_ACCESSES)[operation]}"
    return ""


def _modifiers(attr: Attr) -> str:
    levels = {"k": "exclude_kernel", "u": "exclude_user", "h": "exclude_hv"}
    included = "".join(letter for letter, switch in levels.items() if switch not in attr.switches)
    return (included if len(included) < len(levels) else "") + "p" * attr.switches.get("precise_ip", 0)
