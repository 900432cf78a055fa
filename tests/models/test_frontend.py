"""Which front end a user's own model gets, and that each computes what its toolkit does."""

import kaldi_native_fbank as kaldi
import numpy as np
import onnx
import pytest
from onnx import TensorProto, compose, helper

from app.audio.recording import Recording
from app.errors import AppError, Problem
from app.features.filterbank import POVEY_WINDOW, mel_filters
from app.features.melspectrogram import log_mel_spectrogram
from app.models.campplus.graph import Graph
from app.models.custom import choose_front_end
from app.models.frontend import PRESETS, Kaldi, Nemo, Waveform

NOISE = np.random.default_rng(0).uniform(-0.2, 0.3, 8000).astype(np.float32)
FLOAT, INT32, INT64 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64
TITANET = [(FLOAT, ["b", 80, "t"]), (INT64, ["b"])]
FILTERBANK = [(FLOAT, ["b", "t", 80])]


def reference_filterbank(samples, window, bands, *, as_librosa=False):
    options = kaldi.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = window
    options.mel_opts.num_bins = bands
    if as_librosa:
        options.frame_opts.remove_dc_offset = False
        options.mel_opts.low_freq = 0
        options.mel_opts.is_librosa = True
    reference = kaldi.OnlineFbank(options)
    reference.accept_waveform(16_000, samples)
    return np.array([reference.get_frame(i) for i in range(reference.num_frames_ready)])


def features(front_end, samples):
    return front_end.features(front_end.frames(Recording(samples)))


@pytest.mark.parametrize(
    "front_end", [PRESETS["wespeaker"], Kaldi(bands=40, window="hanning", remove_mean=False)]
)
def test_kaldi_front_ends_match_kaldi(front_end):
    scaled = NOISE * front_end.sample_scale
    expected = reference_filterbank(scaled, front_end.window, front_end.bands)
    if front_end.remove_mean:
        expected -= expected.mean(axis=0)
    np.testing.assert_allclose(features(front_end, NOISE), expected, atol=5e-3)


def test_the_default_front_end_reuses_the_recordings_filter_banks(example):
    assert Kaldi().frames(example("john-3")) is example("john-3").filterbank


@pytest.mark.parametrize("bands", [64, 80])
def test_nemos_spectrogram_matches_that_of_sherpa_onnx(bands):
    """NeMo's third frame is centred on sample 320, and so starts at 120."""
    expected = reference_filterbank(NOISE[120:], "hanning", bands, as_librosa=True)
    mels = log_mel_spectrogram(NOISE, num_bands=bands)
    assert mels.shape == (51, bands)
    np.testing.assert_allclose(np.exp(mels[2:-2]) - 2**-24, np.exp(expected[:47]), rtol=5e-3)


def test_nemo_standardizes_each_band():
    bands = features(Nemo(), NOISE)
    assert bands.mean(axis=1) == pytest.approx(np.zeros(80), abs=1e-4)
    assert bands.std(axis=1, ddof=1) == pytest.approx(np.ones(80), abs=1e-4)


@pytest.mark.parametrize("front_end", PRESETS.values())
@pytest.mark.parametrize("length", [399, 400, 559, 560, 8000])
def test_every_front_end_has_a_row_for_each_frame(front_end, length):
    recording = Recording(NOISE[:length])
    assert len(front_end.frames(recording)) == len(recording.filterbank)


def test_a_waveform_is_unbroken():
    assert np.array_equal(features(Waveform(sample_scale=2), NOISE), 2 * NOISE[120:7800])


def graph_of(inputs, nodes=None, **metadata):
    """Its inputs are named a, b and so on."""
    graph = helper.make_graph(
        nodes or [helper.make_node("Identity", ["a"], ["embs"])],
        "test",
        [helper.make_tensor_value_info(n, *i) for n, i in zip("abc", inputs, strict=False)],
        [helper.make_tensor_value_info("embs", FLOAT, None)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        (graph_of(FILTERBANK), {}, Kaldi()),
        (graph_of([(FLOAT, None)]), {}, Kaldi()),
        (graph_of(FILTERBANK, framework="wespeaker"), {}, PRESETS["wespeaker"]),
        (graph_of(FILTERBANK, framework="wespeaker"), {"preset": "3d-speaker"}, Kaldi()),
        (graph_of([(FLOAT, [1, "t", 40])]), {"preset": "3d-speaker"}, Kaldi(bands=40)),
        (graph_of(TITANET), {}, Nemo()),
        (graph_of([(FLOAT, [-1, 64, -1]), (INT32, [1])]), {}, Nemo(bands=64)),
        (graph_of(FILTERBANK, framework="nemo"), {}, Nemo(layout="frames-bands")),
        (graph_of([(FLOAT, ["n"])]), {}, Waveform()),
        (graph_of([(FLOAT, ["b", "n"])], framework="wespeaker"), {}, Waveform()),
        (graph_of([(FLOAT, ["b", 1, "n"])]), {"sample_scale": 2}, Waveform(sample_scale=2)),
        (graph_of([(FLOAT, ["b", "n"]), (FLOAT, ["b"])]), {}, Waveform()),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_the_front_end_is_read_from_the_file(model, options, expected):
    assert choose_front_end(model, options) == expected


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (graph_of([(FLOAT, ["b", 72, "t"])]), {}, "72 bands.*does not say how"),
        (graph_of([(FLOAT, ["b", 1, 72, "t"])]), {}, r"waveform.*a \(float, 4 axes"),
        (graph_of([(FLOAT, ["b", 32_000])]), {}, "dynamic time axis"),
        (graph_of([(TensorProto.FLOAT16, ["b", "n"])]), {}, "float32.*float16"),
        (graph_of([(FLOAT, ["b", "n"]), (INT64, ["b", "n"])]), {}, r"b \(int64, 2 axes"),
        (graph_of([]), {}, "takes: nothing"),
        (graph_of([*FILTERBANK, (FLOAT, ["b"])]), {}, "SpeechBrain"),
        (graph_of(FILTERBANK, sample_rate="8000"), {}, "sample_rate is 8000"),
        (graph_of(TITANET, window_size_ms="20"), {}, "window_size_ms is 20"),
        (graph_of(TITANET, feature_normalize_type="NA"), {}, "only per_feature"),
        (graph_of(TITANET), {"window": "povey"}, "nemo front end's window.*no such option"),
        (graph_of(FILTERBANK), {"bands": 0}, "bands is wrong"),
        (graph_of(FILTERBANK), {"window": "round"}, "povey"),
        (graph_of(FILTERBANK), {"sample_scale": np.nan}, "sample_scale is wrong"),
        (graph_of(FILTERBANK), {"layout": "flat"}, "bands-frames"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_model_is_told_what_it_lacks(install, model, options, words):
    with pytest.raises(AppError, match=words) as caught:
        install("mine", model, **options)
    assert caught.value.problem is Problem.INVALID_MODEL


@pytest.mark.parametrize(
    ("faults", "options", "words"),
    [
        ({"bands": 64}, {"bands": 80}, "this front end.*bands=80"),
        ({"frames": 200}, {}, "dynamic time axis"),
        ({"pooled": False}, {}, "fixed size"),
        ({"gain": np.nan}, {}, "not finite"),
        ({"gain": 0.0}, {}, "does not depend"),
    ],
)
def test_a_model_that_is_no_embedder_is_refused(store, install, tiny_model, faults, options, words):
    with pytest.raises(AppError, match=words) as caught:
        install("mine", tiny_model(**faults), **options)
    assert caught.value.problem is Problem.INVALID_MODEL
    assert store.names() == []


def test_both_layouts_give_one_embedding(install, tiny_model, example):
    plain = install("plain", tiny_model(bands=40), bands=40)
    turned = install("turned", tiny_model(bands=40, bands_first=True), bands=40)
    frames = plain.frames(example("john-3"))
    assert turned.embed(frames) == pytest.approx(plain.embed(frames), abs=1e-6)


@pytest.mark.parametrize(
    ("inputs", "axes", "length"),
    [
        (TITANET, [1, 80, 101], 101),
        ([*FILTERBANK, (INT32, ["b"])], [1, 100, 80], 100),
        ([(FLOAT, ["b", 1, "n"]), (INT64, ["b"])], [1, 1, 16_000], 16_000),
        ([(FLOAT, ["b", "n"]), (FLOAT, ["b"])], [1, 16_000], 1),
    ],
)
def test_a_second_of_audio_arrives_with_its_length(install, example, inputs, axes, length):
    """The model's embedding is the shape of its first input, and then its second."""
    nodes = [
        helper.make_node("Shape", ["a"], ["shape"]),
        helper.make_node("Cast", ["shape"], ["axes"], to=FLOAT),
        helper.make_node("Cast", ["b"], ["length"], to=FLOAT),
        helper.make_node("Concat", ["axes", "length"], ["embs"], axis=0),
    ]
    embedder = install("mine", graph_of(inputs, nodes))
    seen = embedder.embed(embedder.frames(example("john-3"))[:100])
    assert seen / seen[0] == pytest.approx([*axes, length])


def with_features_inside(model):
    """A filter-bank model as one that takes a waveform."""
    centred = np.eye(400) - 1 / 400
    emphasized = centred - 0.97 * np.vstack([centred[:1], centred[:-1]])
    spectra = np.fft.rfft(emphasized.T * POVEY_WINDOW, 512).T
    kernels = np.vstack([spectra.real, spectra.imag])[:, None].astype(np.float32)
    graph = Graph()
    parts = graph.add("Conv", graph.add("Unsqueeze", "x", [1]), kernels, strides=[160])
    power = graph.add("Transpose", graph.add("Mul", parts, parts), perm=[0, 2, 1])
    mels = graph.add("MatMul", power, np.tile(mel_filters(80), (2, 1)))
    logs = graph.add("Log", graph.add("Max", mels, np.finfo(np.float32).eps))
    logs = graph.add("Sub", logs, graph.add("ReduceMean", logs, axes=[1]))
    front = onnx.load_from_string(graph.serialize(["batch", "samples"], {"features": logs}))
    front.graph.output[0].CopyFrom(helper.make_tensor_value_info("features", FLOAT, [1, "t", 80]))
    front = compose.add_prefix(front, "front.")
    front.graph.node.append(helper.make_node("Identity", ["front.features"], ["x"]))
    nodes = [*front.graph.node, *model.graph.node]
    weights = [*front.graph.initializer, *model.graph.initializer]
    joined = helper.make_graph(nodes, "joined", front.graph.input, model.graph.output, weights)
    joined = helper.make_model(joined, opset_imports=model.opset_import, ir_version=8)
    return joined.SerializeToString()


def test_a_real_network_hears_the_same_voice_in_a_waveform(install, shared, example):
    source = shared / "models/campplus-reference.onnx"
    plain = install("plain", source)
    whole = install("whole", with_features_inside(onnx.load(source)))
    assert whole.front_end == Waveform()
    john, linda = (plain.embed(plain.frames(example(name))) for name in ("john-3", "linda-3"))
    heard = whole.embed(whole.frames(example("john-3")))
    assert heard @ john > 0.95 > 0.5 > heard @ linda
