import unicodedata

import pytest

from app.audio.folders import audio_files, speaker_folders
from app.errors import AppError


def make(root, *names):
    paths = [root / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def test_finds_recordings_at_any_depth_in_order(tmp_path):
    wanted = make(tmp_path, "2020/day 1/a.Mp3", "2020/é.flac", "B.WAV", "c.wav/d.m4a", "e.mov")
    make(tmp_path, ".DS_Store", "._B.WAV", "notes.txt", "cover.jpg", "wav", "B.WAV.asd")
    make(tmp_path, ".trash/old.wav", "__MACOSX/2020/a.mp3")
    assert audio_files(tmp_path) == wanted


def test_each_subfolder_with_recordings_is_a_speaker(tmp_path):
    decomposed = unicodedata.normalize("NFD", "José Müller")
    jose = make(tmp_path, f"{decomposed}/monday/1.wav", f"{decomposed}/tuesday/1.wav")
    wang = make(tmp_path, "王芳/a.ogg")
    make(tmp_path, "loose.wav", "paperwork/list.txt", ".hidden/a.wav")
    assert speaker_folders(tmp_path) == {"José Müller": jose, "王芳": wang}


def test_links_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, "people/ann/1.wav", "people/bob/1.wav", "elsewhere/2.wav")
    ann = tmp_path / "people/ann"
    (ann / "more").symlink_to(tmp_path / "elsewhere")
    (ann / "again").symlink_to(ann)
    (ann / "everyone").symlink_to(ann.parent)
    (ann / "gone.wav").symlink_to(tmp_path / "nothing")
    assert speaker_folders(ann.parent)["ann"] == [ann / "1.wav", ann / "more/2.wav"]


@pytest.mark.parametrize("find", [audio_files, speaker_folders])
def test_a_missing_folder_is_named(tmp_path, find):
    with pytest.raises(AppError, match="absent cannot be read"):
        find(tmp_path / "absent")
