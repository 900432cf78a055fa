import re

from app.settings import Settings
from tests.support import ROOT


def test_the_docs_list_every_setting_with_its_default():
    page = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    documented = dict(re.findall(r"^\| `VOICEID_(\w+)` \| (.*?) \|", page, re.MULTILINE))
    defaults = {
        name.upper(): str(value or "unset").removesuffix(".0") for name, value in Settings()
    }
    assert documented == defaults | {"DATA_DIR": "see below"}


def test_variables_are_read_as_people_write_them(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("VOICEID_DATA_DIR", "~/voices")
    monkeypatch.setenv("VOICEID_CORS_ORIGINS", "https://a.example/, https://b.example")
    monkeypatch.setenv("VOICEID_LOG_LEVEL", "DEBUG")
    monkeypatch.setenv("VOICEID_MAX_FILES", "")
    monkeypatch.setenv("VOICEID_API_KEY", "hunter2")
    settings = Settings()
    assert settings.data_dir == tmp_path / "voices"
    assert settings.cors_origins == ("https://a.example", "https://b.example")
    assert (settings.log_level, settings.max_files) == ("debug", 50)
    assert "hunter2" not in repr(settings)
