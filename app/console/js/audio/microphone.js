import { Problem } from "../api.js";

// The browser's clean-up is made for calls, and changes how a voice sounds.
const UNPROCESSED = { autoGainControl: false, echoCancellation: false, noiseSuppression: false };
const MONO = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
const REASONS = {
  NotAllowedError:
    "Permission was refused. Allow the microphone in this site's settings, beside the address " +
    "bar, and try again.",
  NotFoundError: "No microphone was found. Connect one and try again.",
  NotReadableError: "Another program is using it, or the system blocks this browser from it.",
};

/** Why this page can never record, or null if it can. */
export function microphoneBarrier() {
  if (isSecureContext) return null;
  return unavailable(
    "Browsers allow it only over HTTPS or on `localhost`, and this page came over plain HTTP.",
  );
}

/**
 * Resolves once the user has allowed it. `onBlock(samples, sampleRate)` gets mono Int16Arrays until
 * `signal` aborts. `onLost` is called if the device goes away.
 */
export async function openMicrophone({ onBlock, onLost, signal }) {
  const context = new AudioContext(); // made before any wait, while the click still counts
  let tracks = [];
  const release = () => {
    for (const track of tracks) track.stop();
    context.close();
  };
  try {
    await context.audioWorklet.addModule(new URL("tap.js", import.meta.url));
    const stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
    tracks = stream.getTracks();
    signal.throwIfAborted();
    const tap = new AudioWorkletNode(context, "tap", MONO);
    tap.port.onmessage = ({ data }) => signal.aborted || onBlock(data, context.sampleRate);
    context.createMediaStreamSource(stream).connect(tap);
  } catch (error) {
    release();
    throw unavailable(REASONS[error.name] ?? error.message);
  }
  tracks[0].addEventListener("ended", onLost);
  signal.addEventListener("abort", release);
}

function unavailable(detail) {
  return new Problem({ title: "The microphone is unavailable", detail });
}
