"""Every way in which a request can fail, each with a stable code."""

from enum import Enum
from errno import EDQUOT, EFBIG, ENOSPC

OUT_OF_SPACE = frozenset({ENOSPC, EDQUOT, EFBIG})


class Problem(Enum):
    """An HTTP status and a title. The member's name, in lower case, is the code."""

    MALFORMED_REQUEST = 400, "The request cannot be read"
    KEY_REQUIRED = 401, "An API key is required"
    KEY_INVALID = 401, "The API key is unknown or revoked"
    FORBIDDEN = 403, "The API key does not allow this"
    NOT_FOUND = 404, "There is no such path"
    SPEAKER_NOT_FOUND = 404, "There is no such speaker"
    COLLECTION_NOT_FOUND = 404, "There is no such collection"
    SAMPLE_NOT_FOUND = 404, "There is no such sample"
    RECORDING_NOT_FOUND = 404, "There is no such recording"
    VOICE_NOT_FOUND = 404, "There is no such voice"
    AUDIO_NOT_KEPT = 404, "The audio was not kept"
    CALL_NOT_FOUND = 404, "There is no such call"
    OPT_OUT_NOT_FOUND = 404, "This name has not opted out"
    KEY_NOT_FOUND = 404, "There is no such key"
    METHOD_NOT_ALLOWED = 405, "The path does not take this method"
    STREAM_IDLE = 408, "The stream was idle for too long"
    UPLOAD_STALLED = 408, "The upload stalled"
    NAME_TAKEN = 409, "The collection already has a speaker of this name"
    COLLECTION_NAME_TAKEN = 409, "Another collection's name looks the same"
    DEFAULT_COLLECTION = 409, "The default collection cannot be deleted"
    LAST_SAMPLE = 409, "A speaker's last sample cannot be deleted"
    OPTED_OUT = 409, "The person of this name has opted out"
    ON_WATCHLIST = 409, "The voice is on the watchlist"
    RECORDING_NOT_DONE = 409, "The recording has no timeline yet"
    UPLOAD_TOO_LARGE = 413, "The upload is too large"
    AUDIO_TOO_LONG = 413, "The audio is too long"
    TOO_MANY_CHANNELS = 413, "The audio has too many channels"
    SAMPLE_RATE_TOO_HIGH = 413, "The sample rate is too high"
    TOO_MANY_FILES = 413, "The request has too many files"
    TOO_MANY_SAMPLES = 413, "The speaker has too many samples"
    NAME_TOO_LONG = 413, "The name is too long"
    METADATA_TOO_LARGE = 413, "The metadata is too large"
    INVALID_REQUEST = 422, "A field is missing or wrong"
    CONSENT_REQUIRED = 422, "The collection requires consent"
    EMPTY_AUDIO = 422, "The file holds no audio"
    UNREADABLE_AUDIO = 422, "The file is not audio in a known format"
    NO_AUDIO_TRACK = 422, "The file has no audio track"
    INVALID_SAMPLES = 422, "The audio holds values that are not numbers"
    SAMPLE_RATE_TOO_LOW = 422, "The sample rate is too low"
    SILENT_AUDIO = 422, "The audio is silent"
    NO_SPEECH = 422, "No speech was heard"
    TOO_LITTLE_SPEECH = 422, "There is too little speech"
    DIFFERENT_VOICE = 422, "The sample is not this speaker's voice"
    MIXED_CHANNELS = 422, "The channels hold different voices"
    UNKNOWN_ENGINE = 422, "There is no such engine"
    ENGINE_NOT_INSTALLED = 422, "The engine's model is not installed"
    INVALID_MODEL = 422, "The model cannot be used"
    INVALID_ARCHIVE = 422, "The archive is damaged or of an unknown version"
    INVALID_SETTING = 422, "A setting is wrong"
    INVALID_TRANSCRIPT = 422, "The transcript cannot be read"
    RATE_LIMITED = 429, "The key has made too many requests"
    TOO_MANY_FAILURES = 429, "Too many verifications of this speaker have failed"
    INTERNAL_ERROR = 500, "The service failed"
    DAMAGED_DATA = 500, "Stored data cannot be decrypted"
    DOWNLOAD_FAILED = 502, "The model could not be downloaded"
    SERVER_UNREACHABLE = 502, "The server cannot be reached"
    REBUILDING = 503, "Voiceprints are being rebuilt"
    OVERLOADED = 503, "Too much work is waiting"
    DATABASE_UNAVAILABLE = 503, "The database cannot be reached"
    CANNOT_START = 503, "The service cannot start"
    WRONG_ENCRYPTION_KEY = 503, "The encryption key does not open the database"
    STORAGE_FULL = 507, "The disk is full"

    def __init__(self, status: int, title: str) -> None:
        self.status = status
        self.title = title

    @property
    def code(self) -> str:
        return self.name.lower()


class AppError(Exception):
    """A failure that users see. `detail` names the cause and the remedy."""

    def __init__(self, problem: Problem, detail: str, **extensions: object) -> None:
        super().__init__(detail)
        self.problem = problem
        self.detail = detail
        self.extensions = extensions
