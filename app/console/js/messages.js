// What each failure means to someone at the screen. The service's `detail` is written for
// programmers, with fields, paths and settings, so it is never shown.

const ASK_OPERATOR = "Tell whoever runs the service.";
const CONVERT = "Convert it to WAV or FLAC, or choose another file.";
const CHOOSE_ENGINE = "Choose another engine in Settings, at the top right.";
const NO_MICROPHONE = "The microphone is unavailable";

/** `[title, remedy]` by code. */
const MESSAGES = {
  // The console's own
  unreachable: [
    "The service cannot be reached",
    "Check that it is running, and that you are online.",
  ],
  proxy_refused: ["A proxy in front of the service refused this", ASK_OPERATOR],
  stream_stalled: ["The service is not answering", "Nobody can be named until it does."],
  stream_backlog: ["The connection cannot keep up", "Try a faster network."],
  no_audio: ["There is no audio yet", "Record the person, or choose a file."],
  one_file_only: ["Several files were dropped", "Drop one at a time here."],
  not_sent: ["This has not been sent yet", "It was waiting for a key."],
  microphone_insecure: [
    NO_MICROPHONE,
    "Browsers allow it only over HTTPS or on localhost, and this page came over plain HTTP.",
  ],
  microphone_denied: [
    NO_MICROPHONE,
    "Permission was refused. Allow the microphone in this site's settings, beside the address bar.",
  ],
  microphone_missing: [NO_MICROPHONE, "No microphone was found. Connect one and try again."],
  microphone_busy: [
    NO_MICROPHONE,
    "Another program may be using it, or the system may block this browser from it.",
  ],
  microphone_lost: ["The microphone was disconnected", "Connect it, then start again."],

  // Keys
  key_required: ["The service needs a key", "Ask whoever runs it for one."],
  key_invalid: ["This key is unknown or revoked", "Check it, or ask for a new one."],
  forbidden: ["Your key does not allow this", "Enter another in Settings, at the top right."],
  rate_limited: ["Your key has made too many requests", "Wait a moment."],

  // Speakers and collections
  consent_required: ["This collection requires consent", "Record how the person gave it."],
  opted_out: ["This person has opted out", "If they ask to return, an admin can lift that."],
  opt_out_not_found: ["Nobody of this name has opted out", "Check the spelling."],
  collection_not_found: [
    "This collection does not exist",
    "Enroll someone to create it, or choose another in Settings, at the top right.",
  ],
  collection_name_taken: [
    "A collection has a name that looks the same",
    "Choose it from the list, or type another name.",
  ],
  speaker_not_found: ["This speaker is not enrolled", "Someone may have deleted them."],
  sample_not_found: ["This sample is already deleted", "Reload the page to see the others."],
  last_sample: ["A speaker needs at least one sample", "Add another before you delete this one."],
  name_taken: ["This name is already enrolled", "If this is another person, choose another name."],
  name_too_long: ["The name is too long", "Shorten it."],
  too_many_samples: ["The speaker has too many samples", "Delete some, or add fewer."],
  different_voice: [
    "This sounds like someone else",
    "The voice is unlike the one in the speaker's other samples.",
  ],
  mixed_channels: [
    "The channels hold different voices",
    "This looks like a call, with one person on each side.",
  ],

  // Recordings
  recording_not_found: ["This recording is not in the archive", "Someone may have deleted it."],
  voice_not_found: ["This voice has been named or erased", "Reload the page."],
  audio_not_kept: ["The audio was not kept", "Listen to the original file instead."],
  invalid_transcript: ["The transcript cannot be read", "Use Whisper's JSON, SRT or WebVTT."],

  // Audio
  empty_audio: ["The file is empty", "Choose another, or record again."],
  unreadable_audio: ["The file is not audio in a known format", CONVERT],
  invalid_samples: ["The audio is damaged", CONVERT],
  no_audio_track: ["The file has no sound", "Choose another."],
  silent_audio: ["The audio is silent", "Check that the microphone is on, and not muted."],
  no_speech: ["No speech was heard", "Speak closer to the microphone, or choose another file."],
  too_little_speech: [
    "There is too little speech",
    "It takes a few seconds. A sentence or two is best.",
  ],
  audio_too_long: ["This is more audio than the service takes at once", "Use a shorter part."],
  upload_too_large: [
    "This is larger than the service takes",
    "Use a shorter part, or a compressed format such as MP3.",
  ],
  too_many_files: ["There are too many files", "Remove some, and add them afterwards."],
  too_many_channels: ["The audio has too many channels", "Export it as mono or stereo."],
  sample_rate_too_high: ["The sample rate is too high", "Export it at 48 kHz or less."],
  sample_rate_too_low: ["The sample rate is too low", "Record at 8 kHz or more."],

  // The service
  unknown_engine: ["The service has no such engine", CHOOSE_ENGINE],
  engine_not_installed: ["This engine is not installed", CHOOSE_ENGINE],
  invalid_model: ["This engine is damaged", CHOOSE_ENGINE],
  upload_stalled: ["The upload was too slow", "Check your connection."],
  stream_idle: ["The sound stopped arriving", "Check your connection, and keep this page open."],
  overloaded: ["The service is busy", "Wait a moment."],
  database_unavailable: ["The service cannot reach its database", "Wait a moment."],
  storage_full: ["The service's disk is full", ASK_OPERATOR],
};

const VISIBLE_TEXT = "It needs something visible, and no tabs or line breaks.";

/** For `invalid_request`, by the field that it is about. */
const FIELD_MESSAGES = {
  name: ["This name cannot be used", VISIBLE_TEXT],
  collection: ["This name cannot be used for a collection", VISIBLE_TEXT],
  search: ["This text cannot be searched for", "Type a part of a name."],
  voices: ["This number of voices cannot be used", "Give a smaller one, or leave it empty."],
  channel: [
    "The audio has no such channel",
    "Enroll the call by itself, then add the other files.",
  ],
};

export function messageFor({ code, field, title = "Something went wrong" }) {
  const message = code === "invalid_request" ? FIELD_MESSAGES[field] : MESSAGES[code];
  return message ?? [title, "If it happens again, tell whoever runs the service."];
}

/** For advice about one sample, which follows the sample's name. */
export const SAMPLE_ADVICE = {
  less_noise: "This is noisy. Record somewhere quieter, or closer to the microphone.",
  clipping: "This is so loud that it is distorted. Turn the microphone down, or move back.",
  several_voices:
    "This seems to hold someone else's voice. Replace it with one of the speaker alone.",
};
