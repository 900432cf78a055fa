"""Puts names on a transcript, and leaves everything else in it as it was.

Each format is a `Transcript`, and `read_transcript` tells them apart.
"""

from app.formats.transcripts.base import Transcript
from app.formats.transcripts.encoding import decode_text
from app.formats.transcripts.subtitles import Srt, WebVtt
from app.formats.transcripts.whisper import WhisperJson


def read_transcript(data: bytes) -> Transcript:
    text = decode_text(data)
    if text.lstrip().startswith(("{", "[")):
        return WhisperJson(text)
    return WebVtt(text) if text.lstrip().startswith("WEBVTT") else Srt(text)
