"""CSV output, and validation of the texts that the Python API receives."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pas_gan.io.records import validate_text, validate_texts
from pas_gan.io.table_output import format_header, format_rows


def test_formulas_are_escaped_and_numbers_are_not():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " \n=1", "＝１＋１"]
    non_formulas = ["-5", "+1.5e3", "-20%", "a=1", " a", "", 'x,"y"\nz']
    text = format_header(["=h"]) + format_rows(
        [formulas, non_formulas, [None, -1.5, True, {"名": 1}]]
    )
    assert text.startswith("\ufeff'=h\r\n")
    assert list(csv.reader(io.StringIO(text)))[1:] == [
        [f"'{cell}" for cell in formulas],
        non_formulas,
        ["", "-1.5", "true", '{"名": 1}'],
    ]


@given(st.lists(st.lists(st.text('a字,;" \r\n', max_size=5), min_size=1, max_size=3), max_size=3))
def test_quoting_matches_the_csv_module(rows):
    expected = io.StringIO()
    csv.writer(expected).writerows(rows)
    assert format_rows(rows) == expected.getvalue()


def test_series_is_read_by_position():
    assert list(validate_texts(pd.Series(["甲", "乙"], index=[7, 0]), "many", "one")) == [
        "甲",
        "乙",
    ]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a", None], "item 1 is None"),
        (iter([b"a"]), r"item 0 is b'a' \(bytes\)"),
        (pd.Series(["a", float("nan")], index=["x", "y"]), r"item 1 \(index y\) is nan.*fillna"),
        (pd.DataFrame({"text": ["a"]}), "one column of texts, not a DataFrame"),
        ({"id": "a"}, "not a dict"),
        ("abc", "for one, use one"),
        (None, "several texts, not None"),
    ],
)
def test_item_that_is_not_a_string_is_reported(texts, message):
    with pytest.raises(TypeError, match=message):
        list(validate_texts(texts, "many", "one"))
    with pytest.raises(TypeError, match=r"one takes a string, not 3 \(int\)"):
        validate_text(3, "one")
