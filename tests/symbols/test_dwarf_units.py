import numpy as np
import pytest

from perftui.core.symbols import lines
from tests.symbols.support import compile_c, file_ref, frames_in, opened, symbols_of

HIDDEN = (("inner", 3), ("hidden", 5))


@pytest.mark.parametrize("flags", [["-gdwarf-4"], ["-gdwarf-5", "-ffunction-sections"]])
def test_one_function_converts_only_its_unit(tmp_path, monkeypatch, flags):
    other = tmp_path / "other.c"
    other.write_text("\nint other(int x) { return x * 5; }\n")
    binary = opened(file_ref(compile_c(tmp_path / "program", *flags, other)))
    if not binary.section(".debug_aranges"):
        pytest.skip("the compiler writes no .debug_aranges")
    symbols, tables, convert = symbols_of(binary), [], lines._convert
    monkeypatch.setattr(lines, "_convert", lambda *args: tables.append(convert(*args)) or tables[-1])

    assert HIDDEN in frames_in(binary, symbols["hidden"])
    assert frames_in(binary, symbols["main"]) >= {(("main", 6),)}
    assert len(tables) == 1
    assert frames_in(binary, symbols["other"]) == {(("other", 2),)}
    both = np.array([symbols["hidden"].start, symbols["other"].start], np.uint64)
    assert [chain[-1].line for chain in binary.source_frames(both)] == [5, 2]

    address = symbols["other"].start - lines.load_address(binary.found.contents.main)
    assert [bool(table.lookup(address)) for table in tables] == [False, True]
