"""Instructions as text: labels, arrows and names in place of addresses."""

from collections import Counter

from perftui.core.analysis.annotation import Annotation
from perftui.core.disasm import Flow, Instruction
from perftui.core.view.listing_style import Labels, ListingStyle


class Assembly:
    def __init__(self, annotation: Annotation, style: ListingStyle) -> None:
        self._symbols = annotation.symbols
        self._symbol = annotation.routine.symbol
        self._style = style
        self._is_raw = style.raw or style.classic
        self._span = range(self._symbol.start, self._symbol.start + self._symbol.size)
        self._origin = 0 if self._is_raw or style.full_addresses else self._symbol.start
        self._comment_sign = "#" if annotation.code.arch in ("x86_64", "i386") else "//"
        self.jumps_to = Counter(each.target for each in annotation.instructions if each.flow is Flow.JUMP)
        self.label_width = len(f"{self._span[-1] - self._origin:x}:")

    def is_local_jump(self, instruction: Instruction) -> bool:
        return (
            instruction.flow is Flow.JUMP
            and instruction.target is not None
            and instruction.target in self._span
        )

    def label(self, instruction: Instruction) -> str:
        labels = Labels.ALL if self._is_raw else self._style.labels
        is_labelled = (
            labels is Labels.ALL
            or instruction.address in self.jumps_to
            or (labels is Labels.CALLS and instruction.flow is Flow.CALL)
        )
        return f"{instruction.address - self._origin:x}:" if is_labelled else ""

    def arrow(self, instruction: Instruction) -> str:
        if self._style.classic or instruction.flow in (Flow.NEXT, Flow.DATA):
            return " "
        if instruction.target is not None and self.is_local_jump(instruction):
            return "↓" if instruction.target > instruction.address else "↑"
        return "←" if instruction.flow is Flow.RETURN else "→"

    def operands(self, instruction: Instruction) -> str:
        target = instruction.target
        if target is None:
            return instruction.operands
        before = "".join(instruction.operands.rpartition(" ")[:2])
        if self.is_local_jump(instruction) and not self._is_raw:
            return f"{before}{target - self._origin:x}"
        if not (name := self._name(target)):
            return f"{before}{target:#x}"
        return f"{before}{target:x} <{name}>" if self._is_raw else before + name

    def comment(self, instruction: Instruction) -> str:
        """What the instruction's data is."""
        if instruction.reference is None:
            return ""
        return f"{self._comment_sign} {self._name(instruction.reference) or hex(instruction.reference)}"

    def _name(self, address: int) -> str:
        symbol = self._symbol if address in self._span else self._symbols.get(address)
        if symbol is None:
            return ""
        return symbol.name if address == symbol.start else f"{symbol.name}+{address - symbol.start:#x}"
