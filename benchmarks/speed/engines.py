"""Each feature set and each engine on short and long audio, and each format of upload."""

from collections.abc import Iterator
from functools import partial

from app.features.filterbank import log_filterbank
from app.features.sets import FEATURE_SETS
from benchmarks.servers import SERVE, running
from benchmarks.speed.load import Load, built, enroll_ms, in_turns, uploads
from benchmarks.speed.table import Row
from benchmarks.speed.timing import least_ms
from benchmarks.speed.workbench import LENGTHS, LENGTHS_TITLE, Workbench, speech
from tests.audio.media import encoded, wav

REPEATS = (3, 3, 1, 1)  # for each of LENGTHS
FORMATS = {
    "WAV 16 kHz": ("wav", "pcm_s16le", 16_000),
    "WAV 48 kHz": ("wav", "pcm_s16le", 48_000),
    "MP3": ("mp3", "libmp3lame", 44_100),
    "WebM": ("webm", "libopus", 48_000),
}


def features(bench: Workbench) -> Iterator[Row]:
    sounds = [speech(bench.people[0], seconds) for seconds in LENGTHS]
    extractors = {f"`{name}`": chosen.extract for name, chosen in FEATURE_SETS.items()}
    for name, extract in {"filter banks": log_filterbank, **extractors}.items():
        times = least_ms([partial(extract, samples) for samples in sounds], 3)
        yield Row(f"Features, {name}, {LENGTHS_TITLE}", "ms", times)


def each_engine(bench: Workbench) -> Iterator[Row]:
    files = [wav(speech(bench.people[0], seconds)) for seconds in LENGTHS]
    with running(SERVE, bench.empty_data()) as server:
        for number, name in enumerate(bench.registry.names()):
            fields = {"engine": name, "collection": number}
            server.post("/speakers", bench.clips[1], name="first", **fields)
            cases = list(zip(files, REPEATS, strict=True))
            times = [
                enroll_ms(server, file, repeats, force=True, **fields) for file, repeats in cases
            ]
            yield Row(f"Enroll, `{name}`, {LENGTHS_TITLE}", "ms", times)
            server.post("/identify", bench.clips[1], **fields)
            times = [uploads(server, "/identify", [f], **fields).latency_ms(n) for f, n in cases]
            yield Row(f"Identify, `{name}`, {LENGTHS_TITLE}", "ms", times)


def formats(bench: Workbench) -> Iterator[Row]:
    with running(SERVE, bench.empty_data()) as server:
        bench.enroll(server)
        for seconds, rounds in ((3, 15), (30, 3)):
            samples = speech(bench.people[0], seconds)
            files = [encoded(samples, *how) for how in FORMATS.values()]
            loads = [uploads(server, "/identify", [file]) for file in files]
            work = f"Identify, `campplus`, {seconds} s of {' / '.join(FORMATS)}"
            yield Row(work, "ms", in_turns(loads, Load.latency_ms, rounds))

        speaker = server.http.get("/speakers").json()["items"][0]["id"]
        verify = uploads(server, f"/speakers/{speaker}/verify", bench.files)
        yield Row("Verify, `campplus`, 3 s", "ms", [verify.latency_ms(20)])
        compare = built(server, "POST", "/compare", [{"files": [("audio", bench.files[0])] * 2}])
        yield Row("Compare, `campplus`, twice 3 s", "ms", [compare.latency_ms(20)])
