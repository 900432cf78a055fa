import subprocess
import sys
from itertools import groupby

from tests.fixtures.service import environment
from tests.support import enroll


def voiceid(*arguments, **settings):
    command = [sys.executable, "-m", "app.cli", "timeline", *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True)


def test_a_table_from_the_local_data(service, meeting, tmp_path):
    (tmp_path / "meeting.wav").write_bytes(meeting)
    done = voiceid(tmp_path / "meeting.wav", data_dir=tmp_path / "data")
    assert done.returncode == 0
    assert b"voiceid models pull segmentation" in done.stderr
    labels = [line.split()[-1] for line in done.stdout.decode().splitlines() if line]
    assert [label for label, _ in groupby(labels)][:5] == [
        "Label",
        "linda",
        "john",
        "unknown-1",
        "linda",
    ]


def test_a_transcript_and_a_late_refusal_from_a_server(start_server, meeting, tmp_path):
    server = start_server()
    enroll(server.client, "Línda", "linda-1")
    audio, subtitles = tmp_path / "meeting.wav", tmp_path / "meeting.srt"
    audio.write_bytes(meeting)
    subtitles.write_bytes(b"1\r\n00:00:01,000 --> 00:00:03,000\r\nHello.\r\n")
    done = voiceid(audio, "--transcript", subtitles, "--url", server.url)
    assert done.stdout.decode() == "1\r\n00:00:01,000 --> 00:00:03,000\r\nLínda: Hello.\r\n"
    late = voiceid(audio, "--ranges", "1-2,100-200", "--url", server.url)
    assert (late.returncode, late.stdout) == (3, b"")
    assert b"runs past the end" in late.stderr
