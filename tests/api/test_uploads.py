"""Every way of sending audio works, or says what to send."""

import re
from base64 import b64encode
from io import BytesIO

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import PHRASE, RATE, clip, enroll, identify, refusal, samples, send, sizes

BAD_FILES = {
    "digital_silence.wav": "silent_audio",
    "empty.wav": "empty_audio",
    "float_with_nan.wav": "invalid_samples",
    "header_only.wav": "empty_audio",
    "headerless_pcm.raw": "unreadable_audio",
    "image.png": "unreadable_audio",
    "playlist.ffconcat": "unreadable_audio",
    "text.wav": "unreadable_audio",
    "video_without_sound.mp4": "no_audio_track",
}


def encoded(container, codec):
    file = BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples("linda-3")[None, :RATE], "flt", "mono")
        frame.sample_rate = RATE
        output.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def form(client, *parts, end=b"--x--\r\n"):
    """Post a multipart body that is written by hand."""
    body = b"".join(
        b"--x\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % part for part in parts
    )
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    return client.post("/speakers", content=body + end, headers=headers)


def test_every_ordinary_format_gives_the_sources_length_and_speaker(open_client, shared):
    client, formats = open_client(), shared / "formats"
    source = enroll(client, "source", (formats / "source.wav").read_bytes())
    enroll(client, "linda")
    enroll(client, "john")
    files = sorted((formats / "ordinary").iterdir())
    assert len(files) == 47
    for file in files:
        upload = {"audio": (file.name, file.read_bytes(), "audio/wav")}
        answer = client.post("/identify", files=upload).json()
        seconds = source["samples"][0]["seconds"]
        assert answer["audio"]["seconds"] == pytest.approx(seconds, abs=0.2), file.name
        assert answer["candidates"][0]["name"] == "source", file.name
        assert answer["speaker"], file.name


def test_every_bad_file_gets_its_cause_and_nothing_is_stored(client, shared):
    speaker = enroll(client, "linda", PHRASE)
    path, before = f"/speakers/{speaker['id']}", identify(client, PHRASE)
    for name, code in BAD_FILES.items():
        bad = (shared / "formats/bad" / name).read_bytes()
        replies = [
            send(client, "/speakers", bad, name=name),
            send(client, "/identify", bad),
            send(client, "/compare", PHRASE, bad),
            send(client, f"{path}/verify", bad),
            send(client, f"{path}/samples", bad),
            send(client, f"{path}/samples", bad, method="PUT"),
            client.post("/identify", content=bad),
        ]
        assert set(map(refusal, replies)) == {(422, code)}, name
    assert client.get("/speakers").json()["items"] == [speaker]
    assert identify(client, PHRASE) == before


def test_a_spoken_digit_enrolls_and_identifies_with_the_classic_engines(open_client, shared):
    client, folders = open_client(), sorted((shared / "speech/digits").glob("*/"))
    for folder in folders:
        enroll(client, folder.name, (folder / "0-0.wav").read_bytes(), engine="vq:mfcc")
    for engine in ("vq:mfcc", "vq:plp", "ggd:mfcc-pca"):
        right = 0
        for folder in folders:
            answer = identify(client, (folder / "0-1.wav").read_bytes(), engine=engine)
            assert len(answer["candidates"]) == 5 and not answer["skipped"]
            right += answer["candidates"][0]["name"] == folder.name
        assert right > len(folders) / 2, engine


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"audio": b64encode(PHRASE).decode()}},
        {"data": {"audio": b64encode(PHRASE).decode()}},
        {"content": b64encode(PHRASE), "headers": {"Content-Type": "text/plain"}},
        {"files": {"file": PHRASE}},
        {"files": {"audio": (None, "speech.wav")}},
        {},
    ],
    ids=["json", "urlencoded", "base64", "other field", "no @", "nothing"],
)
@pytest.mark.parametrize("path", ["/speakers", "/identify"])
def test_audio_sent_the_wrong_way_is_told_the_right_one(open_client, path, request_):
    name = {"name": "linda"} if path == "/speakers" else {}
    reply = open_client().post(path, params=name, **request_)
    assert refusal(reply)[0] == 422
    assert re.search("curl -F audio=@|This is text.*Send a WAV", reply.json()["detail"])


def test_each_call_takes_its_number_of_files(open_client):
    client = open_client()
    for path, count in (("/identify", 2), ("/compare", 1), ("/compare", 3)):
        reply = send(client, path, *[PHRASE] * count)
        assert refusal(reply) == (422, "invalid_request")
        assert f"not {count}." in reply.json()["detail"]


def test_a_form_that_is_cut_short_is_not_half_obeyed(open_client):
    client = open_client()
    parts = (
        (b"name=name", b"linda"),
        (b"name=audio; filename=\xff", PHRASE),
        (b"name=collection", b"b"),
    )
    assert refusal(form(client, *parts, end=b"")) == (400, "malformed_request")
    assert sizes(client) == {"default": 0}
    assert form(client, *parts).json()["collection"] == "b"


@pytest.mark.parametrize("content_type", ["multipart/form-data", "multipart/form-data; boundary=x"])
def test_a_broken_form_is_400(open_client, content_type):
    reply = open_client().post("/identify", content=PHRASE, headers={"Content-Type": content_type})
    assert refusal(reply) == (400, "malformed_request")


def test_fields_can_come_as_files_and_blank_ones_count_as_absent(open_client):
    files = {"audio": PHRASE, "metadata": ("m.json", '{"é": 1}'.encode())}
    fields = {"name": "linda", "engine": "", "channel": "", "collection": ""}
    speaker = open_client().post("/speakers", data=fields, files=files).json()
    assert (speaker["metadata"], speaker["collection"]) == ({"é": 1}, "default")


def test_an_m4a_in_an_unknown_codec_is_refused(open_client):
    unknown = encoded("mp4", "aac").replace(b"mp4a", b"zzzz").replace(b"esds", b"free")
    client = open_client()
    assert refusal(send(client, "/identify", unknown))[0] == 422
    identify(client, PHRASE)


def test_cut_and_damaged_files_never_fail_the_service(open_client, scale):
    enroll(client := open_client(), "linda", PHRASE)
    kinds = [("mp3", "mp3"), ("mp4", "aac"), ("flac", "flac"), ("webm", "libopus")]
    originals = [PHRASE, clip("linda-3"), *(encoded(*kind) for kind in kinds)]
    places = st.integers(0, 100) | st.integers(-700, 3000)

    @settings(max_examples=scale(80, 2000))
    @given(
        st.integers(0, len(originals) - 1),
        st.dictionaries(places, st.integers(0, 255), max_size=6),
        st.just(1) | st.floats(0, 1),
    )
    def check(index, changes, share):
        file = bytearray(originals[index])
        for place, byte in changes.items():
            file[place % len(file)] = byte
        reply = send(client, "/identify", bytes(file[: int(share * len(file))]))
        assert reply.status_code in {200, 413, 422}, reply.text
        assert '"score":null' not in reply.text

    check()
