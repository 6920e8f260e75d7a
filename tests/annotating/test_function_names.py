from dataclasses import replace

import pytest

from perftui.core.analysis.annotation import NoCode
from perftui.core.analysis.annotation_names import functions_called
from perftui.core.analysis.query import Query
from tests.profiles import make_profile


def called(name, wanted):
    profile = make_profile("1 f")
    profile = replace(profile, functions=replace(profile.functions, name=[name], linkage_name=[name]))
    return functions_called(profile, Query(), wanted)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("shop::Cart::add<int>", "add"),
        ("shop::add::<u8>", "add"),
        ("Cart::operator()", "operator()"),
        ("shop::Cart::operator[]", "Cart::operator[]"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("add.constprop.0.isra.0", "add"),
        ("main.(*Cart).add", "add"),
        ("example.com/shop.Sum[go.shape.int]", "shop.Sum"),
        ("runtime.goexit.abi0", "goexit"),
        ("long Shop.add(int, java.lang.String)", "add"),
        ("long Shop.add(int)", "Shop.add"),
        ("JS:*'add /src/shop.js:1:13", "add"),
        ("py::Cart.add:/src/shop.py", "add"),
    ],
)
def test_a_function_is_found_by_its_name_in_the_source(name, wanted):
    assert called(name, wanted) == [0]


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("add_all", "add"),
        ("add::run", "add"),
        ("add.cold", "add"),
        ("add.cold", "cold"),
        ("long Shop.add(int)", "long"),
        ("py::add:/src/shop.py", "py"),
    ],
)
def test_other_parts_of_a_name_do_not_match(name, wanted):
    with pytest.raises(NoCode):
        called(name, wanted)
