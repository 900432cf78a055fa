"""Opens media files with FFmpeg, and chooses the audio tracks to hear."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from app.audio.chunks import Chunk
from app.audio.selection import AudioLimits, Ranges
from app.audio.tracks import FORMATS_HINT, TrackReader, same_program
from app.audio.wav import WavHeader
from app.errors import AppError, Problem

OPTIONS = {
    # Playlists are left out, and may open nothing: they would read the server's own files.
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,eac3,flac,flv,matroska,mov,mp3,"
    "mpeg,mpegts,nistsphere,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
    # No picture is decoded to learn about a file. Bare AAC has no durations until it is decoded.
    "codec_whitelist": "aac",
}
WAV_PACKET_BYTES = 1 << 16
ALTERNATIVE = (
    Disposition.dub
    | Disposition.comment
    | Disposition.hearing_impaired
    | Disposition.visual_impaired
    | Disposition.descriptions
)
BASE64 = re.compile(rb"base64,|^[\w+/=\r\n-]{100}|\"[\w+/\\]{100}")


def container_tracks(
    source: BinaryIO, wav: WavHeader | None, ranges: Ranges, limits: AudioLimits, stack: ExitStack
) -> list[Iterator[Chunk]]:
    """Each track is read apart from the others, however the file interleaves them."""
    fresh = iter(lambda: stack.enter_context(_open(source, wav)), None)
    first = next(fresh)
    indices = [track.index for track in _choose_tracks(first)]
    limits.check_channels(len(indices))
    containers = chain([first], fresh)
    return [TrackReader(containers, index, ranges, limits).chunks() for index in indices]


def _open(source: BinaryIO, wav: WavHeader | None) -> InputContainer:
    name, options = None, OPTIONS
    if wav:  # naming the demuxer makes sure that its options are used
        name = "wav"
        options = OPTIONS | {
            "ignore_length": str(+wav.unfinished),
            "max_size": str(WAV_PACKET_BYTES),
        }
    try:
        return av.open(_FileView(source), "r", name, container_options=options)
    except av.FFmpegError:
        raise _unknown_format(source) from None


def _choose_tracks(container: InputContainer) -> list[av.AudioStream]:
    """The default track, and the others unless they are marked as something to hear instead."""
    if not container.streams.audio:
        raise AppError(
            Problem.NO_AUDIO_TRACK, "The file has no audio track. Send a recording with sound."
        )
    tracks = [track for track in container.streams.audio if track.cctx]
    if not tracks:
        raise AppError(
            Problem.UNREADABLE_AUDIO,
            "The audio is in a codec that cannot be decoded. Convert it to WAV or FLAC.",
        )
    main = max(tracks, key=lambda track: Disposition.default in track.disposition)

    def accompanies(track: av.AudioStream) -> bool:
        dubbed = len({main.language, track.language} - {None, "und"}) > 1
        return not (dubbed or track.disposition & ALTERNATIVE) and same_program(main, track)

    return [track for track in tracks if track is main or accompanies(track)]


def _unknown_format(source: BinaryIO) -> AppError:
    source.seek(0)
    head = source.read(512)
    if BASE64.search(head):
        cause = "This is base64 text, not audio. Decode it, and send the audio file's own bytes."
    elif all(line.isprintable() for line in head.decode(errors="surrogateescape")[:100].split()):
        cause = f"This is text, such as a note, a path or a playlist, not audio. {FORMATS_HINT}."
    else:
        cause = (
            f"The file is damaged, or is not audio in a known format. {FORMATS_HINT}. For "
            "headerless samples, give `encoding` (s16le, mulaw or alaw) and `sample_rate`."
        )
    return AppError(Problem.UNREADABLE_AUDIO, cause)


class _FileView:
    """Has a position of its own, and no name, so that the contents alone decide the format."""

    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        self._position = 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        self._source.seek(self._position)
        data = self._source.read(size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int) -> int:
        try:
            self._source.seek(self._position)
            self._position = self._source.seek(offset, whence)
        except OSError, OverflowError, ValueError:  # a damaged index points anywhere
            return -1
        return self._position
