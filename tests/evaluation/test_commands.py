import json
import re
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
import soundfile

from app.evaluation import plots
from app.evaluation.report import Report
from tests.support import EXAMPLES, RATE

LINDA = EXAMPLES / "linda-2.opus"


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(file.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new/out"


def read_report(out):
    return Report.model_validate_json((out / "report.json").read_bytes())


def test_evaluate_prints_tables_and_writes_both_reports(voiceid, voices, put, out, tmp_path):
    put("john/tuesday/broken.wav", b"RIFF")
    engines = ["ggd:mfcc", "gmm:mfcc", "vq:mfcc,codewords=32,filters=26"]
    result = voiceid("evaluate", voices, *(f"--engine={name}" for name in engines), "--out", out)
    assert re.search(r"ggd:mfcc +100\.0%", result.out)
    assert "1 unusable" in result.out
    assert "john/tuesday/broken.wav" in result.err
    assert "plain engine's calibration" in result.err
    assert [engine.name for engine in read_report(out).engines] == engines
    page = Page(out / "report.html")
    assert page.tags.count("svg") == 5
    assert {"Generalized gamma", "john/tuesday/broken.wav"} <= set(page.texts)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert not (tmp_path / "data").exists()


@pytest.mark.filterwarnings("error")
def test_names_stay_text(voiceid, folder, put, out):
    names = {"<script>x&amp;": "john", "$x_{$ 李明 أحمد": "linda", "bad\udcff\x1b[2J": "stranger"}
    for name, voice in names.items():
        put(f"{name}/<b>-0.wav", f"{voice}-1", 0, 2)
        put(f"{name}/$a$-0.wav", f"{voice}-1", 2, 4)
        put(f"{name}/<iframe>.wav", b"")
    result = voiceid("evaluate", folder, "--protocol=one-word", "--engine=vq:plp", "--out", out)
    assert "\x1b" not in result.out + result.err
    page = Page(out / "report.html")
    assert not {"script", "b", "iframe"} & set(page.tags)
    for label in ("<script>x&amp;", "$x_{$ 李明 أحمد", r"bad\udcff\u001b[2J"):
        assert page.texts.count(label) == 3  # the rates, and both sides of the confusions
    assert {"<b>", "$a$"} <= set(page.texts)


def test_plots_of_many_speakers_show_the_hardest(voices, put, run, monkeypatch):
    put("stranger/tuesday/misfiled.wav", "linda-3")
    monkeypatch.setattr(plots, "MAX_GROUPS", 2)
    drawn = plots.draw(run(voices))
    for svg in (drawn["speakers"], drawn["confusion"]):
        assert ">stranger<" in svg
        assert ">linda<" not in svg
        assert "the hardest 2 of 3" in svg
    assert "(other)" in drawn["confusion"]


def test_a_folder_whose_tests_are_all_refused_still_gets_a_report(voiceid, folder, put, out):
    for seed, name in enumerate(["john", "linda"]):
        put(f"{name}/a.wav", f"{name}-3")
        put(f"{name}/b.wav", np.random.default_rng(seed).normal(0, 0.05, 2 * RATE))
    assert "2 refusals" in voiceid("evaluate", folder, "--out", out).err
    (engine,) = read_report(out).engines
    assert engine.name == "compact"
    assert (engine.metrics["mdr"].value, engine.metrics["eer"]) == (1, None)


def test_without_matplotlib_one_line_says_how_to_get_plots(voiceid, voices, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    for command, source in (("evaluate", voices), ("inspect", LINDA)):
        result = voiceid(command, source, "--engine=vq:mfcc", "--out", out)
        assert result.err.count("pip install matplotlib") == 1
    assert read_report(out).counts.trials == 6
    assert (out / "model.npz").exists()
    assert not list(out.glob("*.png"))


@pytest.mark.parametrize(
    ("arguments", "code", "phrase"),
    [
        (["--engine=nonsense"], 3, "Choose from"),
        (["--engine=campplus"], 3, "models pull campplus"),
        (["--engine=vq:mfcc,codewords=0"], 3, "codewords=1 to 256"),
        (["--protocol=other"], 2, "one-word"),
        (["--max-false-match-rate=0"], 2, "above 0"),
    ],
)
def test_mistakes_are_explained_before_any_work(voiceid, voices, out, arguments, code, phrase):
    assert phrase in voiceid("evaluate", voices, "--out", out, *arguments, code=code).err
    assert not out.exists()


@pytest.mark.parametrize(
    ("engine", "array", "rows"),
    [("vq:plp,codewords=4", "codewords", 4), ("ggd:mfcc", "shapes", 16), ("gmm:plp", "means", 16)],
)
def test_inspect_saves_and_plots_a_classic_model(voiceid, out, tmp_path, engine, array, rows):
    voiceid("inspect", LINDA, "--engine", engine, "--out", out)
    with np.load(out / "model.npz") as model:
        assert model[array].shape == (rows, np.load(out / "features.npy").shape[1])
    for name in ("speech", "features", "model"):
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "data").exists()


def test_inspect_finds_the_speech_and_the_embedding(voiceid, put, out):
    speech = soundfile.read(put("speech.wav", "linda-2", 0.5, 2.5))[0]
    voiceid("inspect", put("padded.wav", np.pad(speech, 2 * RATE)), "--out", out)
    spans = json.loads((out / "speech.json").read_text())["speech"]
    assert (spans[0][0], spans[-1][1]) == pytest.approx((2, 4), abs=0.3)
    seconds = sum(stop - start for start, stop in spans)
    assert soundfile.info(out / "speech.wav").duration == pytest.approx(seconds)
    assert np.load(out / "features.npy").shape == (598, 80)
    with np.load(out / "model.npz") as model:
        assert np.linalg.norm(model["embedding"]) == pytest.approx(1)
    assert (out / "model.png").exists()


def test_inspect_explains_a_file_without_speech(voiceid, put, out):
    noise = put("noise.wav", np.random.default_rng(0).normal(0, 0.05, 2 * RATE))
    assert "No speech" in voiceid("inspect", noise, "--out", out, code=3).err
    assert not out.exists()
