import shutil
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from app.audio.bandwidth import telephone_band
from app.engines.classic import ClassicEngine
from app.errors import AppError
from app.evaluation import experiment, galleries, loader
from tests.support import RATE, clip, enroll, identify, samples, send, wav

NOISE = np.random.default_rng(0).normal(0, 0.05, 2 * RATE)


def values(report):
    metrics = report.engines[0].metrics
    return {key: estimate.value for key, estimate in metrics.items() if key != "identify_ms"}


def warned(report, *phrases):
    return any(all(phrase in warning for phrase in phrases) for warning in report.warnings)


def test_distinct_voices_are_told_apart(voices, run):
    report = run(voices)
    assert values(report)["identification_rate"] == 1
    assert report.counts.model_dump() == {
        "speakers": 3,
        "files": 9,
        "enrolled_files": 3,
        "tested_files": 6,
        "unusable_files": 0,
        "trials": 6,
    }
    assert not warned(report, "share a session")


def test_a_misfiled_recording_shows_in_the_rates_and_the_confusions(voices, put, run):
    put("john/tuesday/c.wav", "linda-3")
    (engine,) = run(voices).engines
    assert engine.metrics["identification_rate"].value == pytest.approx(6 / 7)
    assert engine.rate_by_speaker == pytest.approx({"john": 2 / 3, "linda": 1, "stranger": 1})
    assert [(c.speaker, c.first, c.count) for c in engine.confusions if c.speaker == "john"] == [
        ("john", "john", 2),
        ("john", "linda", 1),
    ]


def test_folders_as_people_keep_them(folder, put, run):
    put("Jose\u0301 Ñ/2024/first call/one.WAV", "john-1", 0, 6)
    put("Jose\u0301 Ñ/2024/second call/two.Opus", clip("john-3"))
    put("Jose\u0301 Ñ/2025/three.FLAC", "john-2")
    put("Mary Ann/a/one.MP3", "linda-2")
    put("Mary Ann/b/two.ogg", "linda-3")
    for stray in (".DS_Store", "notes.txt", "Mary Ann/b/._two.ogg", "__MACOSX/a.wav", "x/a.txt"):
        put(stray, b"not audio")
    report = run(folder)
    assert report.engines[0].rate_by_speaker == {"José Ñ": 1, "Mary Ann": 1}
    assert (report.counts.files, report.counts.tested_files, report.unusable) == (5, 3, [])


def test_unusable_files_are_listed_and_refused_ones_are_misses(voices, put, run):
    put("john/early/broken.wav", b"RIFF")  # their whole first session
    put("linda/monday/noise.wav", NOISE)
    put("linda/tuesday/empty.mp3", b"")
    put("linda/tuesday/noise.wav", -NOISE)
    put("nobody/a.wav", b"text")
    put("stranger/tuesday/copy.wav", (voices / "stranger/monday/a.wav").read_bytes())
    report = run(voices)
    assert [fault.path for fault in report.unusable] == [
        "john/early/broken.wav",
        "linda/monday/noise.wav",
        "linda/tuesday/empty.mp3",
        "nobody/a.wav",
        "stranger/tuesday/copy.wav",
    ]
    assert "same audio as" in report.unusable[-1].reason
    assert [fault.path for fault in report.engines[0].refused] == ["linda/tuesday/noise.wav"]
    assert values(report)["identification_rate"] == pytest.approx(6 / 7)
    assert (report.counts.speakers, report.counts.unusable_files) == (3, 5)
    assert warned(report, "Left out", "nobody")


def test_a_speaker_whom_an_engine_cannot_enroll_is_missed(voices, run, monkeypatch):
    build, calls = experiment.template_from_audio, iter([True, False, False])

    def refuse_the_first(engine, recordings):
        if next(calls):
            recordings = [recordings[0].excerpt(0, 1)]
        return build(engine, recordings)

    monkeypatch.setattr(experiment, "template_from_audio", refuse_the_first)
    (engine,) = run(voices).engines
    assert engine.rate_by_speaker == {"john": 0, "linda": 1, "stranger": 1}
    assert [fault.path for fault in engine.refused] == ["john"]


def test_it_warns_of_shared_sessions_and_of_untested_speakers(voices, run):
    shutil.rmtree(voices / "john/monday")
    shutil.rmtree(voices / "linda/tuesday")
    report = run(voices)
    assert warned(report, "share a session for john.")
    assert warned(report, "no other recording", "linda")
    assert list(report.engines[0].rate_by_speaker) == ["john", "stranger"]


@pytest.fixture
def words(put, folder):
    for name in ("john", "linda"):
        for start, word in enumerate(["yes-0", "yes-1", "no-0", "maybe-0"]):
            put(f"{name}/{word}.wav", f"{name}-1", 1.5 * start, 1.5 * (start + 1))
    put("john/only-0.wav", "john-3")
    return folder


def test_one_word_tests_the_other_words_in_each_round(words, run):
    report = run(words, protocol="one-word")
    assert list(report.engines[0].rate_by_word) == ["maybe", "no", "yes"]
    assert report.counts.trials == (3 + 2) + (4 + 3) + (4 + 3)


def test_each_file_is_decoded_once_and_prepared_once_an_engine(words, run, monkeypatch):
    decoded, prepared = Counter(), Counter()
    read, query = loader.read_recording, ClassicEngine.query
    monkeypatch.setattr(
        loader, "read_recording", lambda path, limits: decoded.update([path]) or read(path, limits)
    )

    def counted_query(engine, recording):
        if len(recording.samples) == 1.5 * RATE and not recording.narrowband:  # not a probe
            prepared.update([engine.name])
        return query(engine, recording)

    monkeypatch.setattr(ClassicEngine, "query", counted_query)
    run(words, "vq:mfcc", "vq:plp", "VQ:plp,codewords=16", protocol="one-word")
    assert list(decoded.values()) == [1] * 9
    assert prepared == {"vq:mfcc": 8, "vq:plp": 8}


def test_threads_change_no_figure_and_progress_ends_complete(words, run):
    steps = []
    alone = run(words, protocol="one-word")
    together = run(words, protocol="one-word", threads=4, on_progress=lambda *at: steps.append(at))
    assert values(together) == values(alone)
    assert together.engines[0].det == alone.engines[0].det
    assert steps[-1][0] == steps[-1][1]


def test_memory_does_not_grow_with_the_audio(voices, put, run):
    def peak():
        tracemalloc.start()
        run(voices)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few = peak()
    for index in range(40):
        put(f"john/wednesday/{index}.wav", "john-1", index / 10, index / 10 + 6)
    added_bytes = 40 * 6 * RATE * 4
    assert peak() - few < added_bytes / 5


def test_large_folders_keep_a_share_of_the_claims_and_of_the_probes(voices, run, monkeypatch):
    whole = run(voices)
    monkeypatch.setattr(experiment, "MAX_CLAIMS", 6)
    for module in ("app.scoring.gallery", galleries.__name__):
        monkeypatch.setattr(f"{module}.COHORT_SIZE", 2)
    part = run(voices)
    assert [sum(report.engines[0].scores.impostors) for report in (whole, part)] == [12, 6]
    assert values(part)["identification_rate"] == 1


def test_enrollment_stops_where_the_service_would_use_no_more(voices, put, run, monkeypatch):
    put("john/monday/b.wav", "john-3")
    monkeypatch.setattr(experiment, "MAX_SPEECH_SECONDS", 3)
    assert run(voices).counts.enrolled_files == 3


@pytest.mark.parametrize(
    ("files", "protocol", "phrase"),
    [
        (["a/1.wav", "a/2.wav"], "sessions", "two speakers at least"),
        (["a/1.wav", "b/1.wav"], "split", "two recordings each"),
        (["a/1.wav", "a/2.wav", "b/3.wav", "b/4.wav"], "one-word", "WORD-TAKE.wav"),
    ],
)
def test_a_folder_with_nothing_to_test_is_explained(folder, put, run, files, protocol, phrase):
    for start, file in enumerate(files):
        put(file, "john-1", start, start + 1)
    with pytest.raises(AppError, match=phrase):
        run(folder, protocol=protocol)


@pytest.mark.parametrize("engine", ["compact", "vq:mfcc"])
def test_scores_and_verdicts_are_those_of_the_service(voices, put, run, open_client, engine):
    for name in ("john", "linda", "stranger"):  # finer than the 16 bits that the service keeps
        put(f"{name}/monday/a.wav", wav(samples(f"{name}-1")[: 6 * RATE] / 8, subtype="FLOAT"))
    put("john/tuesday/misfiled.wav", "linda-3")
    put("linda/tuesday/call.wav", telephone_band(samples("linda-3")))
    put("stranger/tuesday/brief.wav", "stranger-1", 7, 7.6)
    client, options = open_client(), {"engine": engine, "max_false_match_rate": 0.3}
    ids = {
        file.parts[-3]: enroll(client, file.parts[-3], file.read_bytes())["id"]
        for file in voices.glob("*/monday/a.wav")
    }
    scores, accepted = [], {True: [], False: []}
    for file in voices.glob("*/tuesday/*"):
        scores += [c["score"] for c in identify(client, file.read_bytes(), **options)["candidates"]]
        for name, speaker_id in ids.items():
            reply = send(client, f"/speakers/{speaker_id}/verify", file.read_bytes(), **options)
            accepted[name == file.parts[-3]].append(reply.json()["match"])

    report = run(voices, engine, rate=0.3)
    edges = report.engines[0].scores.edges
    assert (edges[0], edges[-1]) == pytest.approx((min(scores), max(scores)), abs=2e-5)
    assert values(report)["ar"] == pytest.approx(np.mean(accepted[True]))
    assert values(report)["far"] == pytest.approx(np.mean(accepted[False]))
    assert 0 < values(report)["far"] < values(report)["ar"]


def test_it_agrees_with_the_independent_scorer_over_http(
    shared, score_py, folder, put, run, open_client
):
    digits, rate = shared / "speech/digits", 0.3
    names = sorted(path.name for path in digits.iterdir())
    for name in names:
        for file in (digits / name).glob("[0-4]-0.wav"):
            put(f"{name}/enroll/{file.name}", file.read_bytes())
        for file in (digits / name).glob("[5-9]-1.wav"):
            put(f"{name}/test/{name}/{file.name}", file.read_bytes())
    put("theo/test/theo/noise.wav", NOISE)

    client, trials = open_client(engine="vq:mfcc", max_false_match_rate=rate), []
    for half in (names[::2], names[1::2]):
        for name in half:
            audio = [file.read_bytes() for file in sorted(folder.glob(f"{name}/enroll/*"))]
            enroll(client, name, *audio, collection=half[0])
        probes, fields = folder.glob("*/test/*/*"), {"collection": half[0]}
        trials += [score_py.identify(client, probe, half, fields) for probe in probes]

    ours, theirs = values(run(folder, rate=rate)), score_py.summarize(trials)
    keys = {"first_in_half": "top1", "eer": "eer", "named": "named", "strangers_named": "strangers"}
    assert 0 < theirs["eer"] < theirs["top1"] < 100
    for key, their_key in keys.items():
        assert 100 * ours[key] == pytest.approx(theirs[their_key], abs=0.006)
