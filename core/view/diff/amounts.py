"""The one place where a diff's numbers become text."""

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.figures import Figures
from perftui.core.view.cells import Cell, Tone, heat

NOISE_MARK = "~"
_TIME_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "us"), (1, "ns"))
_COUNT_UNITS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "K"), (1, ""))
_EIGHTHS = " ▏▎▍▌▋▊▉"


def amount(period: float, is_time: bool) -> str:
    """To three digits, as `2.39s`, `72.3ms` or `1.20G`."""
    units = _TIME_UNITS if is_time else _COUNT_UNITS
    if not round(period):
        return "0s" if is_time else "0"
    size, unit = next((unit for unit in units if abs(period) >= unit[0] * 0.9995), units[-1])
    scaled = abs(period) / size
    decimals = 0 if size == 1 or scaled >= 99.95 else 1 if scaled >= 9.995 else 2
    return f"{period / size:.{decimals}f}{unit}"


def signed_amount(change: float, is_time: bool) -> str:
    text = amount(change, is_time)
    return text if text.startswith("-") else f"+{text}"


def signed_percent(delta: float) -> str:
    return f"{delta:+z.2f}%"


def counts_time(comparison: Comparison) -> bool:
    return comparison.events[0].counts_nanoseconds


def change_tone(value: float, is_real: bool) -> Tone:
    return Tone.DIM if not is_real or not value else Tone.GROWTH if value > 0 else Tone.SHRINK


def bar(fraction: float, width: int) -> str:
    whole, eighths = divmod(round(abs(fraction) * width * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()


def share_cell(figures: Figures, side: int, place: int) -> Cell:
    """Blank where the side has no samples."""
    share = figures.share[side, place]
    return Cell(f"{share:.2f}%" if figures.is_present[side, place] else "", heat(share))


def delta_cell(figures: Figures, side: int, place: int) -> Cell:
    delta = figures.delta[side, place]
    return Cell(signed_percent(delta), change_tone(delta, figures.is_real[side, place]))


def change_cell(figures: Figures, side: int, place: int, is_time: bool) -> Cell:
    change = figures.change[side, place]
    return Cell(signed_amount(change, is_time), change_tone(change, figures.is_real[side, place]))


def noise_cell(figures: Figures, side: int, place: int) -> Cell:
    return Cell("" if figures.is_real[side, place] else NOISE_MARK, Tone.DIM)
