import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phylomds.data.precision import decimals_for
from phylomds.formats.numbers import format_rows, parse_numbers

values = st.lists(st.floats(-1e60, 1e60).filter(lambda x: not 0 < abs(x) < 1e-60), min_size=1)


def parsed(text):
    found = np.empty(len(text))
    return found[: parse_numbers(text + "\n", found)[0]].tolist()


@given(values, st.sampled_from(["{!r}", "{:.6f}", "{:+.3E}", "{:.25g}"]))
def test_parsing_agrees_with_python(numbers, style):
    cells = [style.format(number) for number in numbers]
    assert parsed(" ".join(cells)) == pytest.approx([*map(float, cells)], rel=5e-16, abs=0)


@given(st.integers(0, 10**15), st.integers(0, 22))
def test_fifteen_digits_are_rounded_correctly(digits, decimals):
    assert parsed(f"{digits}e-{decimals}") == [float(f"{digits}e-{decimals}")]


@pytest.mark.parametrize("cell", ["1x", "-", ".", "1e", "1.2.3", "NA", "--1"])
def test_a_word_is_no_number(cell):
    assert np.isnan(parsed(cell)).tolist() == [True]


@given(values, st.integers(1, 15))
def test_writing_is_within_one_unit_of_the_last_place(numbers, digits):
    decimals = decimals_for(max(map(abs, numbers)), digits)
    line = b"".join(format_rows(["é"], np.array([numbers]), [decimals], ",")).decode()
    label, *cells = line.split(",")
    assert label == "é"
    assert [*map(float, cells)] == pytest.approx(numbers, abs=10.0**-decimals, rel=0)
