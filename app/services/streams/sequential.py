"""Names a stream's speakers without naming more strangers than one search would: alpha spending.

Each search for a stranger is another chance to name them wrongly. So a voice has the allowed false
match rate once, and spends it in shrinking shares over all its searches, however long it speaks.
"""

from dataclasses import dataclass, replace

from app.scoring.query import Query
from app.services.recognition.service import Decision, RecognitionService, Scope
from app.services.streams.buffer import SpeechBuffer
from voiceid.answers import Candidate

FINAL_SHARE = 0.4
HALF_SPENT_SEARCHES = 4


def share_of_search(number: int) -> float:
    """Of the allowed rate. All searches, counted from 0, and the final verdict add up to 1."""
    later = HALF_SPENT_SEARCHES + number
    return (1 - FINAL_SHARE) * HALF_SPENT_SEARCHES / (later * (later + 1))


def id_of(speaker: Candidate | None) -> str | None:
    return speaker.id if speaker else None


@dataclass(frozen=True)
class SequentialTest:
    recognition: RecognitionService
    scope: Scope
    top_k: int

    def decide(self, speech: SpeechBuffer, share: float, holder: Candidate | None) -> Decision:
        """A new name gets a share of the allowed rate. Keeping one is no new risk, and gets all."""
        query = Query.of(self.scope.recognizer.engine, speech.recording())
        decision = self.recognition.search_part(self.scope, query, self.top_k)
        best = decision.speaker
        # Šidák's form of the share leaves a rate of 1 as it is.
        allowed = 1 - (1 - self.scope.max_false_match_rate) ** share
        if best and best.id != id_of(holder) and best.false_match_rate > allowed:
            return replace(decision, speaker=None)
        return decision
