import numpy as np
import pytest

from app.audio.recording import Recording
from app.scoring.registry import Registry
from app.scoring.voiceprints import template_from_audio
from tests.support import samples
from training import augment


def test_a_networks_wide_voiceprint_leans_toward_the_narrow_one(tmp_path):
    engine, recording = Registry(tmp_path).get("compact").engine, Recording(samples("john-2"))
    wide, narrow = template_from_audio(engine, [recording]).voiceprint.bands
    plain = engine.voiceprint([recording])
    assert np.linalg.norm(wide) == pytest.approx(1)
    assert plain @ narrow < wide @ narrow < wide @ plain


def test_a_codebook_is_not_blended(tmp_path):
    engine, recording = Registry(tmp_path).get("vq:mfcc").engine, Recording(samples("john-2"))
    wide, _ = template_from_audio(engine, [recording]).voiceprint.bands
    assert np.array_equal(wide, engine.voiceprint([recording]))


def test_a_caller_has_one_voiceprint_for_both_bands(tmp_path):
    engine = Registry(tmp_path).get("compact").engine
    call = Recording(augment.by_telephone(samples("john-2")))
    (wide, narrow), narrowband = template_from_audio(engine, [call]).voiceprint
    assert narrowband
    assert wide == pytest.approx(narrow, abs=1e-6)
