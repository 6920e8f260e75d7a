"""Random small profiles, and a slow, plain model of what a report says about them."""

from collections import Counter

from hypothesis import strategies as st

from perftui.core.analysis.query import Order, Transform, TransformKind
from tests.profiles import make_profile

FUNCTIONS = ["a", "b", "c", "libx.so!d", "libx.so!e"]
NAMES = [function.split("!")[-1] for function in FUNCTIONS]

frames = st.tuples(st.sampled_from(FUNCTIONS), st.integers(0, 1))
samples = st.lists(
    st.tuples(
        st.sampled_from([1, 10, 100]), st.sampled_from([1, 2]), st.lists(frames, min_size=1, max_size=7)
    ),
    min_size=1,
    max_size=14,
).map(lambda rows: [*rows, (1, 1, [("a", 0), ("b", 0)])])  # at least one real stack
transforms = st.lists(
    st.one_of(
        st.builds(
            Transform,
            st.sampled_from([kind for kind in TransformKind if kind is not TransformKind.MERGE_DSO]),
            st.sampled_from(NAMES),
        ),
        st.just(Transform(TransformKind.MERGE_DSO, "libx.so")),
    ),
    max_size=3,
).map(tuple)


def profile_of(rows):
    return make_profile(
        "\n".join(
            f"{period} t{tid}/{tid}: " + ";".join(f"{name}+{offset}" for name, offset in stack)
            for period, tid, stack in rows
        )
    )


def chains_of(rows, changes=()):
    """(period, tid, names from the outermost caller in) of each sample that the transforms leave."""
    chains = [(period, tid, [name.split("!")[-1] for name, _ in stack]) for period, tid, stack in rows]
    for change in changes:
        chains = [(period, tid, new) for period, tid, chain in chains if (new := transformed(chain, change))]
    return chains


def transformed(chain, change):
    target = change.target
    match change.kind:
        case TransformKind.FOCUS:
            return chain[chain.index(target) :] if target in chain else []
        case TransformKind.HIDE:
            return [] if target in chain else chain
        case TransformKind.IGNORE_CALLEES:
            return chain[: chain.index(target) + 1] if target in chain else chain
        case TransformKind.MERGE:
            return [name for name in chain if name != target] or chain[-1:]
        case TransformKind.MERGE_DSO:
            return [name for name in chain if name not in "de"] or chain[-1:]
    kept = []
    for name in chain:
        kept.append(name)
        for size in range(1, len(kept) // 2 + 1):
            if kept[-size:] == kept[-2 * size : -size]:
                del kept[-size:]
                break
    return kept


def inclusive(chains):
    totals = Counter()
    for period, _, chain in chains:
        totals.update(dict.fromkeys(chain, period))
    return totals


def exclusive(chains):
    totals = Counter()
    for period, _, chain in chains:
        totals[chain[-1]] += period
    return totals


def expected_tree(chains, name, order):
    """The period of each node, by its path from the top of the row's tree."""
    nodes = Counter()
    for period, _, chain in chains:
        if name in chain:
            shown = chain if order is Order.CALLER else chain[::-1]
            shown = shown if chain[-1] == name else shown[shown.index(name) :]
            nodes.update({tuple(shown[: depth + 1]): period for depth in range(len(shown))})
    return nodes


def actual_tree(node, above=()):
    nodes = Counter()
    for child in node.children():
        path = (*above, child.name)
        nodes += {path: child.period} | actual_tree(child, path)
    return nodes
