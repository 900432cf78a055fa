// Storing a voice, whether as a new speaker or as more samples of one.

import { session } from "./session.js";

/** Enrolls `name`, or adds to the speaker `speakerId`. Gives the speaker. */
export function saveVoice(files, { name, speakerId, ...fields }) {
  const { api, scope } = session;
  if (!speakerId) return api.upload("speakers", files, { ...scope, name, ...fields });
  return api.upload(`speakers/${speakerId}/samples`, files, { engine: scope.engine, ...fields });
}

/** The ways past a refusal, as a button's label and more options for `saveVoice`. */
export function overridesFor({ code, id }) {
  const byCode = {
    name_taken: [["Add the audio to that speaker", { speakerId: id }]],
    different_voice: [["Add it anyway", { force: true }]],
    mixed_channels: [
      ["Use the left channel", { channel: 0 }],
      ["Use the right channel", { channel: 1 }],
      ["Mix them", { force: true }],
    ],
  };
  return byCode[code] ?? [];
}
