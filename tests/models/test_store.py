import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import helper

from app.audio.recording import Recording
from app.engines.neural.engine import NeuralEngine
from app.errors import AppError, Problem
from app.features.vectors import unit
from app.models.frontend import PRESETS
from app.models.store import ModelStore
from training import corpus


def test_a_model_goes_live_with_its_files_when_the_block_ends(store, tiny_model):
    other = ModelStore(store.folder)
    with store.install("mine", tiny_model(), {"preset": "wespeaker"}) as pending:
        (pending.folder / "calibration.json").write_text("{}")
        assert other.names() == []
        assert other.revision("mine") is None
    assert other.names() == ["mine"]
    assert (other.folder_of("mine") / "calibration.json").read_text() == "{}"
    assert other.load("mine").front_end == PRESETS["wespeaker"]
    assert other.load("mine").fingerprint == pending.network.fingerprint


def test_replacing_changes_the_revision_and_removes_the_old_build(
    store, install, tiny_model, example
):
    old = install("mine", tiny_model(seed=1))
    revision, folder = store.revision("mine"), store.folder_of("mine")
    before = old.embed(example("john-3").filterbank)
    with store.install("mine", tiny_model(seed=2)):
        assert store.revision("mine") == revision
        assert store.load("mine").fingerprint == old.fingerprint
    assert store.revision("mine") not in (None, revision)
    assert store.load("mine").fingerprint != old.fingerprint
    assert not folder.exists()
    assert np.array_equal(old.embed(example("john-3").filterbank), before)


def test_an_interrupted_install_changes_nothing(store, install, tiny_model):
    old = install("mine", tiny_model(seed=1))
    files = set(store.folder.rglob("*"))
    with pytest.raises(KeyboardInterrupt), store.install("mine", tiny_model(seed=2)):
        raise KeyboardInterrupt
    assert set(store.folder.rglob("*")) == files
    assert store.load("mine").fingerprint == old.fingerprint


def test_loading_never_fails_while_others_install(store, install, tiny_model):
    sources = [tiny_model(seed=seed) for seed in range(4)]
    fingerprints = {install("mine", source).fingerprint for source in sources}
    with ThreadPoolExecutor(3) as pool:
        installs = [pool.submit(install, "mine", source) for source in sources * 5]
        while not all(job.done() for job in installs):
            assert store.load("mine").fingerprint in fingerprints
    assert {job.result().fingerprint for job in installs} <= fingerprints


def test_the_fingerprint_follows_weights_and_front_end_but_not_the_name(install, tiny_model):
    first = install("a", tiny_model()).fingerprint
    assert install("b", tiny_model()).fingerprint == first
    assert install("c", tiny_model(), window="hamming").fingerprint != first


def test_a_folder_of_the_first_release_opens(store, install, tiny_model, example):
    """Its manifest does not name the kind of front end."""
    current = install("current", tiny_model(bands=40), bands=40, window="hamming")
    front_end = {"bands": 40, "window": "hamming", "sample_scale": 1.0, "remove_mean": True}
    manifest = {"build": "b", "front_end": front_end | {"layout": "frames-bands"}}
    (store.folder / "old/b").mkdir(parents=True)
    shutil.copy(tiny_model(bands=40), store.folder / "old/b/model.onnx")
    (store.folder / "old/current.json").write_text(json.dumps(manifest | {"source_sha256": "0"}))
    old, frames = store.load("old"), current.frames(example("john-3"))
    assert old.front_end == current.front_end
    assert np.array_equal(old.embed(frames), current.embed(frames))


def test_compact_needs_no_store(store, example):
    engine = NeuralEngine(store.load("compact"))
    john = engine.voiceprint([example("john-1")])
    assert john @ engine.query(example("john-3")) > john @ engine.query(example("linda-3"))
    assert store.revision("compact") is not None
    assert not store.folder.exists()


def test_compact_embeds_in_windows_of_five_seconds(store, example):
    engine = store.load("compact")
    frames = example("john-1").filterbank[:900]
    halves = sum(map(engine.embed, np.split(frames, 2)))
    assert engine.embed(frames) == pytest.approx(unit(halves), abs=1e-6)


@pytest.mark.parametrize("name", ["libri", "crema", "ocean"])
def test_compact_does_not_find_the_strangers_of_one_corpus_alike(store, shared, name):
    engine = NeuralEngine(store.load("compact"))
    speakers = [f for f in corpus.held_out(shared / "speech/train") if corpus.corpus_of(f) == name]
    prints = np.stack([engine.voiceprint([Recording(corpus.read(f)[0])]) for f in speakers[:16]])
    assert abs((prints @ prints.T)[np.triu_indices(len(prints), 1)].mean()) < 0.1


@pytest.mark.parametrize(
    ("name", "command"), [("campplus", "models pull campplus"), ("mine", "models add mine")]
)
def test_a_missing_model_says_how_to_install_it(store, name, command):
    with pytest.raises(AppError, match=command) as caught:
        store.load(name)
    assert caught.value.problem is Problem.ENGINE_NOT_INSTALLED


@pytest.mark.parametrize("file", ["*/model.onnx", "current.json"])
def test_a_damaged_model_can_be_installed_again(store, install, tiny_model, file):
    fingerprint = install("mine", tiny_model()).fingerprint
    next(store.folder.glob(f"mine/{file}")).write_bytes(b"\0\1")
    with pytest.raises(AppError, match="damaged"):
        store.load("mine")
    assert install("mine", tiny_model()).fingerprint == fingerprint


@pytest.mark.parametrize(
    "name", ["", "compact", "vq:mfcc", "..", "../up", "a/b", "a\\b", "a\0", "a\n", "x" * 300]
)
def test_bad_names_are_refused(store, install, tiny_model, name):
    with pytest.raises(AppError, match="cannot be named"):
        install(name, tiny_model())
    assert not store.folder.exists()
    assert name == "compact" or store.revision(name) is None


@pytest.mark.parametrize("content", [b"", b"not a model"])
@pytest.mark.parametrize(("name", "cause"), [("mine", "not an ONNX"), ("campplus", "SHA-256")])
def test_a_wrong_file_is_refused(install, tmp_path, content, name, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(AppError, match=cause):
        install(name, tmp_path / "file")


def test_a_missing_file_is_refused(install, tmp_path):
    with pytest.raises(AppError, match="cannot be read"):
        install("mine", tmp_path / "absent.onnx")


def test_an_unknown_operator_is_refused(install, tiny_model):
    model = onnx.load(path := tiny_model())
    model.graph.node[2].op_type = "Unheard"
    onnx.save(model, path)
    with pytest.raises(AppError, match="cannot load"):
        install("mine", path)


@pytest.mark.parametrize("in_attribute", [False, True])
def test_external_data_is_refused(install, tiny_model, in_attribute):
    model = onnx.load(path := tiny_model())
    if in_attribute:
        weight = model.graph.initializer.pop()
        model.graph.node.insert(0, helper.make_node("Constant", [], ["weight"], value=weight))
    onnx.save(model, path, save_as_external_data=True, convert_attribute=True)
    with pytest.raises(AppError, match="external data"):
        install("mine", path)


def test_serving_imports_neither_onnx_nor_httpx(store, install, tiny_model):
    install("mine", tiny_model())
    program = (
        "import sys, pathlib, app.models.download, app.models.store as store;"
        "store.ModelStore(pathlib.Path(sys.argv[1])).load('mine');"
        "print({'onnx', 'httpx2', 'huggingface_hub'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, store.folder], text=True)
    assert output.strip() == "set()"
