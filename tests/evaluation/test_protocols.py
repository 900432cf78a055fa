from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from app.cli.evaluate import ProtocolName
from app.evaluation.protocols import PROTOCOLS


def partition(protocol, names):
    rounds = PROTOCOLS[protocol].partition([Path(name) for name in names.split()])
    return {
        word: (" ".join(map(str, one.enroll)), " ".join(map(str, one.test)), one.shares_a_session)
        for word, one in rounds.items()
    }


def test_the_first_session_enrolls_and_the_others_test():
    assert partition("sessions", "2024/jan/a 2024/jan/b 2024/may/a 2025/a") == {
        "": ("2024/jan/a 2024/jan/b", "2024/may/a 2025/a", False)
    }


def test_a_lone_session_is_cut_in_two():
    assert partition("sessions", "a b c") == {"": ("a b", "c", True)}


def test_each_word_enrolls_in_turn_and_never_tests_itself():
    assert partition("one-word", "Café-1.wav cafe\u0301-2-b.wav no.wav") == {
        "café": ("Café-1.wav cafe\u0301-2-b.wav", "no.wav", True),
        "no": ("no.wav", "Café-1.wav cafe\u0301-2-b.wav", True),
    }


def test_every_fifth_file_tests():
    assert partition("split", "a b c d e f g h i j") == {"": ("a b c d f g h i", "e j", True)}
    assert partition("split", "a b") == {"": ("a", "b", True)}


@given(
    st.sampled_from(list(ProtocolName)),
    st.sets(st.from_regex(r"([ab]/){0,2}[xyz]-[0-9]", fullmatch=True), min_size=1),
)
def test_every_file_has_exactly_one_part_in_each_round(protocol, names):
    files = sorted(map(Path, names))
    for partition in PROTOCOLS[protocol].partition(files).values():
        assert partition.enroll
        assert sorted([*partition.enroll, *partition.test]) == files
