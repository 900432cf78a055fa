"""Judges a call as it goes: is the caller who they claim to be, and are they on a watchlist?"""

from collections.abc import Callable, Iterator

from app.errors import AppError, Problem
from app.features.frames import FRAMES_PER_SECOND
from app.scoring.query import Query
from app.services.keys.access import Caller
from app.services.recognition.verifications import record_verification
from app.services.streams.naming import FRAMES_TO_KEEP_A_NAME, FRAMES_TO_WIN_A_NAME
from app.services.streams.sequential import (
    SequentialTest,
    outcome_of,
    share_of_final,
    share_of_look,
)
from app.services.streams.tracking import VoiceTracker
from voiceid.answers import Call, CallVerdict, Candidate, Event, Verdict

REPORT_EVERY_SECONDS = 3  # of speech, while nothing else changes


class Verdicts:
    """The verdict is on the voice that speaks now. A match on the watchlist stands for good."""

    def __init__(
        self,
        caller: Caller,
        claim: SequentialTest | None,
        watchlist: SequentialTest | None,
        tracker: VoiceTracker,
        on_verdict: Callable[[Call], None],
    ) -> None:
        self._caller = caller
        self._claim = claim
        self._watchlist = watchlist
        self._tracker = tracker
        self._on_verdict = on_verdict
        self._claimed_id = claim and claim.recognition.claimed(claim.scope)
        self._verdict: Verdict = "need_more_speech" if self._claimed_id else "not_enrolled"
        self._speaker: Candidate | None = None
        self._listed: Candidate | None = None
        self._audited: Verdict | None = None  # of this voice
        self._reported: CallVerdict | None = None

    def on_start(self) -> Iterator[Event]:
        yield from self._report(0)

    def on_window(self, time: float, *, changed: bool) -> Iterator[Event]:
        if changed and self._claimed_id:
            self._verdict, self._speaker, self._audited = "need_more_speech", None, None
            yield from self._report(time)
        self._look(share_of_look(self._tracker.looks[self]))
        self._tracker.looks[self] += 1
        yield from self._report(time)

    def on_pause(self, time: float) -> Iterator[Event]:
        yield from ()

    def on_end(self, time: float) -> Iterator[Event]:
        self._look(share_of_final(self._tracker.looks[self]), may_withdraw=False)
        self._reported = None
        yield from self._report(time)

    def _look(self, share: float, *, may_withdraw: bool = True) -> None:
        if self._watchlist and not self._listed:
            query = self._query(self._watchlist, FRAMES_TO_WIN_A_NAME)
            self._listed = self._watchlist.decide(query, share).speaker
        if not (self._claim and self._claimed_id) or (self._speaker and not may_withdraw):
            return
        frames = FRAMES_TO_KEEP_A_NAME if self._speaker else FRAMES_TO_WIN_A_NAME
        query = self._query(self._claim, frames)
        decision = self._claim.decide(query, share, self._speaker)
        outcome, self._speaker = outcome_of(decision, query.seconds), decision.speaker
        if decision.skipped:  # they were erased meanwhile, or this engine cannot use them
            self._verdict = "not_enrolled"
        elif outcome != "need_more_speech":
            self._conclude(self._claim, self._claimed_id, passed=outcome == "named")
        elif self._verdict != "reject":
            self._verdict = "need_more_speech"

    def _conclude(self, claim: SequentialTest, speaker_id: str, *, passed: bool) -> None:
        """A speaker who has had too many failures is rejected, whoever calls."""
        self._verdict = "accept" if passed else "reject"
        if self._verdict == self._audited:
            return
        database, collection = claim.recognition.database, claim.scope.collection
        try:
            record_verification(database, self._caller, collection, speaker_id, passed=passed)
        except AppError as error:
            if error.problem is not Problem.TOO_MANY_FAILURES:
                raise
            self._verdict, self._speaker = "reject", None
        self._audited = self._verdict

    def _query(self, test: SequentialTest, frames: int) -> Query:
        return self._tracker.speech.latest(frames).query(test.scope.recognizer.engine)

    def _report(self, time: float) -> Iterator[Event]:
        last, seconds = self._reported, self._tracker.speech.frames / FRAMES_PER_SECOND
        is_same = last and (last.verdict, last.watchlist) == (self._verdict, self._listed)
        if last and is_same and abs(seconds - last.speech_seconds) < REPORT_EVERY_SECONDS:
            return
        self._reported = CallVerdict(
            time=time,
            verdict=self._verdict,
            speaker=self._speaker,
            watchlist=self._listed,
            speech_seconds=seconds,
        )
        self._on_verdict(self._reported)
        yield self._reported
