"""A client that openapi-python-client makes from the service's own description."""

import io
import subprocess
from importlib import import_module

from tests.client.conftest import KEY
from tests.support import UV, clip, downloads


@downloads
def test_a_generated_client_sends_nameless_files_and_reads_every_answer(
    server, tmp_path, monkeypatch
):
    (tmp_path / "openapi.json").write_bytes(server.client.get("/openapi.json").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    options = "--path openapi.json --config config.json --meta none --output-path generated"
    command = [UV, "tool", "run", "openapi-python-client", "generate", *options.split()]
    subprocess.run([*command, "--fail-on-warning"], cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path)
    models, file = import_module("generated.models"), import_module("generated.types").File
    client = import_module("generated").AuthenticatedClient(server.url, KEY)

    def call(operation, body):
        return import_module(f"generated.api.{operation}").sync(client=client, body=body)

    def audio():
        return file(io.BytesIO(clip("linda-2")))

    with client:
        call("speakers.enroll", models.EnrollForm(audio=[audio()], name="linda"))
        assert call("recognition.identify", models.IdentifyForm(audio())).speaker.name == "linda"
        assert call("recognition.timeline", models.TimelineForm(audio())).voices[0].label == "linda"
        rttm = models.TimelineTextForm(audio(), format_=models.TimelineTextFormFormat.RTTM)
        assert " linda " in call("recognition.timeline_text", rttm)
        transcript = file(io.BytesIO(b'[{"start": 1, "end": 2}]'))
        labelled = models.TimelineTextForm(audio(), transcript=transcript)
        assert '"linda"' in call("recognition.timeline_text", labelled)
