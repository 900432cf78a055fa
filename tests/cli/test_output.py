import csv
import io
import json
import re
import subprocess
import unicodedata
from contextlib import redirect_stdout

from hypothesis import given
from hypothesis import strategies as st

from app.cli.output import print_csv, print_json, print_table
from tests.fixtures.service import PROGRAM, environment
from tests.support import enroll

texts = st.text(st.sampled_from('=+-@;," \t\r\n\x1b\x9b\u202e\udcff[/]\\a王'), max_size=8)


def printed(function, *arguments):
    with redirect_stdout(io.StringIO()) as output:
        function(*arguments)
    text = output.getvalue()
    assert not {"Cc", "Cs", "Cf"} & set(map(unicodedata.category, text.replace("\n", "")))
    return text


@given(texts)
def test_json_keeps_any_text(text):
    assert json.loads(printed(print_json, {"name": text})) == {"name": text}


@given(texts)
def test_a_row_is_one_line(text):
    assert len(printed(print_table, ["Name"], [[text * 30]]).splitlines()) == 2


@given(st.lists(texts, min_size=1, max_size=3))
def test_no_cell_is_a_formula_under_either_separator(cells):
    text = printed(print_csv, ["name"], [cells])
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(text), delimiter=delimiter):
            assert not any(re.match(r"\s*[=+@-]", cell) for cell in row)


def test_numbers_stay_numbers():
    assert printed(print_csv, ["a", "b", "c"], [["-1", -0.5, None]]) == "a,b,c\n'-1,-0.5,\n"


def test_redirected_output_is_utf_8_whatever_the_locale(open_client, tmp_path):
    enroll(open_client(), "Łukasz", "john-3")
    env = environment(data_dir=tmp_path / "data") | {"PYTHONIOENCODING": "cp1252"}
    assert "Łukasz" in subprocess.check_output([*PROGRAM, "speakers", "list"], env=env).decode()
