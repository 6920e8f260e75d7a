import pytest

from perftui.core.symbols.names import shown_name

LONG = "a" * 1100


@pytest.mark.parametrize(
    ("mangled", "shown"),
    [
        ("f", "f"),
        ("_Zoo", "operator||"),
        ("_Z", "_Z"),
        ("_Restart", "_Restart"),
        ("_Z3fooi.isra.0.cold", "foo"),
        ("_ZNKR3Foo3barEv", "Foo::bar"),
        ("_ZN3FooclEPFviE", "Foo::operator()"),
        ("_ZN12_GLOBAL__N_13runEv", "(anonymous namespace)::run"),
        ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"),
        ("_Z3maxIiET_S0_S0_", "max<int>"),
        ("_Z4pickIiEPFvcET_", "pick<int>"),
        ("_ZlsIiER3OutS1_T_", "operator<< <int>"),
        ("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"),
        ("_ZZ3fooiE5count", "foo(int)::count"),
        ("_ZThn8_N3Foo3barEv", "non-virtual thunk to Foo::bar()"),
        ("_ZN3FooIiE4growEmQ5SmallIT_E", "Foo<int>::grow"),
        (f"_Z1100{LONG}v", LONG),
        ("_Znwm@plt", "operator new@plt"),
        ("_ZNSo3putEc@@GLIBCXX_3.4", "std::ostream::put@@GLIBCXX_3.4"),
        (
            "_ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14reserve_rehash17h0123456789abcdefE.llvm.12",
            "hashbrown::raw::RawTable<T,A>::reserve_rehash",
        ),
        ("_ZN26_$LT$a..B$u20$as$u20$C$GT$3fmt17h0123456789abcdefE", "<a::B as C>::fmt"),
        ("_ZN6a$u1b$17h0123456789abcdefE", "a\\x1b"),
        ("_RNvNtCs1234_5alloc5alloc4grow.llvm.7", "alloc::alloc::grow"),
    ],
    ids=lambda name: name[:40],
)
def test_shown_name(mangled, shown):
    assert shown_name(mangled) == shown
