"""The decision, on an engine whose scores are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.audio.recording import Recording
from app.engines import classic
from app.scoring.bands import Band
from app.scoring.calibration import Calibration
from app.scoring.cohort import measure_cohort
from app.scoring.gallery import Gallery
from app.scoring.impostors import Evidence, ImpostorModel
from app.scoring.registry import BUILT_IN_MODELS, Registry
from app.scoring.voiceprints import ImpostorQuery, Unusable, Voiceprint
from tests.support import RATE
from training import corpus

SIZE = 80  # random unit vectors of this size spread as CAM++'s strangers do


class Cosine:
    def score(self, query, voiceprints):
        return voiceprints @ query


class FixedQuery:
    seconds, band, snr_db = 2.5, Band.WIDE, 40

    def __init__(self, vector):
        self.vector = vector

    def in_band(self, _band):
        return self.vector


def unit(vector):
    return (vector / np.linalg.norm(vector)).astype(np.float32)


class World:
    """People as random directions, plus one that a shared microphone adds to them all."""

    def __init__(self, microphone=0.0):
        self.rng = np.random.default_rng(0)
        self.microphone = microphone * self.direction()
        self.impostor_queries = {}
        self.gallery = Gallery(
            Cosine(), Calibration.shipped("campplus"), lambda _: self.impostor_queries
        )

    def direction(self):
        return unit(self.rng.standard_normal(SIZE))

    def say(self, person):
        return unit(person + self.microphone + 0.6 * self.direction())

    def enroll(self, name, person, narrowband=False):
        self.impostor_queries[name] = [
            ImpostorQuery(2.5, (self.say(person),) * 2) for _ in range(2)
        ]
        bands = np.stack([unit(person + self.microphone)] * 2)
        self.gallery.put(name, name, Voiceprint(bands, narrowband))

    def populate(self, count):
        people = {f"{index:05}": self.direction() for index in range(count)}
        for name, person in people.items():
            self.enroll(name, person)
        return people

    def named(self, person, rate=0.01, among=None):
        match = self.gallery.search(FixedQuery(self.say(person)), 1, among).speaker(rate)
        return match and match.name


@pytest.mark.parametrize("microphone", [0, 0.7])
@pytest.mark.parametrize("size", [1, 3, 30, 1000])
def test_few_strangers_are_named_whatever_the_size_and_microphone(size, microphone):
    world = World(microphone)
    people = list(world.populate(size).items())
    members = [people[index % size] for index in range(200)]
    assert np.mean([world.named(person) == name for name, person in members]) > 0.95
    assert np.mean([world.named(world.direction()) is not None for _ in range(500)]) <= 0.02


def test_a_knot_of_similar_voices_in_a_large_collection_names_few_of_its_strangers():
    world = World()
    world.populate(900)
    accent = 0.7 * world.direction()
    for index in range(100):
        world.enroll(f"knot {index}", unit(accent + world.direction()))
    strangers = [unit(accent + world.direction()) for _ in range(500)]
    assert np.mean([world.named(person) is not None for person in strangers]) <= 0.02


@pytest.mark.parametrize("others", [0, 1, 20])
@pytest.mark.parametrize("names", [2, 5])
def test_one_person_under_several_names_is_still_named(names, others):
    world = World()
    world.populate(others)
    person = world.direction()
    for number in range(names):
        world.enroll(f"duplicate {number}", unit(person + 0.4 * world.direction()))
    assert np.mean([str(world.named(person)).startswith("duplicate") for _ in range(100)]) > 0.95
    assert np.mean([world.named(world.direction()) is not None for _ in range(300)]) <= 0.02


def test_a_rate_of_one_names_the_best_candidate_however_poor():
    world = World()
    (person,) = world.populate(1).values()
    assert world.named(-person) is None
    assert world.named(-person, rate=1) == "00000"


def test_searching_fewer_speakers_makes_a_score_more_telling():
    world = World()
    people = world.populate(50)
    query = FixedQuery(unit(people["00007"] + 1.5 * world.direction()))
    everyone, few = (
        world.gallery.search(query, 1, among).matches[0] for among in (None, {"00007"})
    )
    assert few.score == pytest.approx(everyone.score)
    assert few.false_match_rate < everyone.false_match_rate / 20


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from("wnux")), max_size=40))
def test_a_changed_gallery_answers_as_a_fresh_one(changes):
    world, state = World(), {}
    query = FixedQuery(world.direction())
    for name, change in changes:
        if change == "x":
            world.gallery.remove(name)
            state.pop(name, None)
            continue
        state[name] = Unusable("too short")
        if change != "u":
            world.impostor_queries[name] = [
                ImpostorQuery(2.5, (world.direction(), world.direction()))
            ]
            state[name] = Voiceprint(np.stack(world.impostor_queries[name][0].bands), change == "n")
        world.gallery.put(name, name, state[name])
        world.gallery.search(query, 1)

    fresh = Gallery(Cosine(), world.gallery.calibration, lambda _: world.impostor_queries)
    for name, voiceprint in sorted(state.items()):
        fresh.put(name, name, voiceprint)
    found, expected = world.gallery.search(query, 8), fresh.search(query, 8)
    assert set(found.skipped) == set(expected.skipped)
    assert {m.name: m.score for m in found.matches} == pytest.approx(
        {
            name: voiceprint.bands[int(voiceprint.narrowband)] @ query.vector
            for name, voiceprint in state.items()
            if isinstance(voiceprint, Voiceprint)
        },
        abs=1e-6,
    )
    assert len(found.matches) + len(found.skipped) == len(state)
    assert {m.name: m.false_match_rate for m in found.matches} == pytest.approx(
        {m.name: m.false_match_rate for m in expected.matches}, rel=1e-4
    )


def test_a_cohort_measures_strangers_and_leaves_duplicates_out():
    scores = np.array([[6, 5, -1], [5, 6, 0], [1, 2, 6]], np.float32)
    cohort = measure_cohort(scores, np.arange(3), duplicate_score=3)
    assert list(cohort.members) == [0, 2]
    assert (cohort.mean, cohort.upper_deviation) == (0, 1)


@pytest.mark.parametrize(
    ("tail", "score", "searched", "rate"),
    [(0, 1 + 2 * 2.3263, 1, 0.01), (0, 1, 2, 0.75), (0.25, 1 + 2 * (2 + 0.25 * 4), 1, 0.02275)],
)
def test_rates_follow_the_normal_tables(tail, score, searched, rate):
    model = ImpostorModel(centre=[1], spread=[np.log(2)], tail=tail)
    evidence = Evidence(np.ones((1, 1)), np.ones((1, 1)))
    assert model.false_match_rates(evidence, np.array([score]), searched) == pytest.approx(
        [rate], rel=1e-3
    )


@pytest.fixture(scope="module")
def readers(shared):
    """Ten seconds of each of eight people, and three seconds more."""
    folders = corpus.speakers(shared / "speech/talkers")[:8]
    voices = [corpus.read_file(folder / "enroll.opus") for folder in folders]
    return [(Recording(voice[: 10 * RATE]), Recording(voice[-3 * RATE :])) for voice in voices]


@pytest.mark.parametrize("name", [*BUILT_IN_MODELS, *classic.NAMES])
def test_each_calibration_standardizes_its_own_engines_strangers(name, readers, campplus_models):
    recognizer = Registry(campplus_models).get(name)
    engine, normalization = recognizer.engine, recognizer.calibration.normalization
    voiceprints = np.stack([engine.voiceprint([enrolled]) for enrolled, _ in readers])
    scores = np.stack([engine.score(engine.query(asked), voiceprints) for _, asked in readers])
    strangers = normalization.standardize(scores[~np.eye(len(readers), dtype=bool)], 2.5, Band.WIDE)
    assert abs(strangers.mean()) < 1.5
    assert 0.5 < strangers.std() < 2
