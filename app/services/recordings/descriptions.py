"""Describes a stored recording, with the names that its voices have now."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import Connection

from app.formats.entries import Span
from app.services.recordings.turns import labels_of, talk_time, turns_of
from app.storage import appearances, recordings
from app.storage.appearances import Link
from app.storage.recordings import StoredRecording
from voiceid.answers import Candidate, Recording, RecordingSummary, RecordingVoice


def summarize(recording: StoredRecording, links: Mapping[int, Link]) -> RecordingSummary:
    spans = recording.analysis.turns if recording.analysis else []
    speakers = _speakers(links)
    labels = labels_of(spans, speakers)
    by_label: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_label[labels[span[0]]].append(span)
    voices = [
        RecordingVoice(
            label=label,
            speaker=speakers.get(number := own[0][0]),
            voice_id=links[number].voice_id if number in links else None,
            seconds=talk_time(own),
            start=own[0][1],
        )
        for label, own in by_label.items()
    ]
    given = {"name": recording.request.name, "metadata": recording.request.metadata}
    return RecordingSummary.model_validate(vars(recording) | given | {"voices": voices})


def describe(connection: Connection, recording: StoredRecording) -> Recording:
    links = appearances.links(connection, [recording.id])[recording.id]
    fields = dict(summarize(recording, links))
    if analysis := recording.analysis:
        fields |= dict(analysis) | {"turns": turns_of(analysis.turns, _speakers(links))}
    return Recording(**fields, has_transcript=recordings.has_transcript(connection, recording.id))


def _speakers(links: Mapping[int, Link]) -> dict[int, Candidate]:
    return {number: link.speaker for number, link in links.items() if link.speaker}
