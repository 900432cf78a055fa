import { Problem } from "../problem.js";

// The browser's clean-up is made for calls, and changes how a voice sounds.
const UNPROCESSED = { autoGainControl: false, echoCancellation: false, noiseSuppression: false };
const MONO = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
const CODES = { NotAllowedError: "microphone_denied", NotFoundError: "microphone_missing" };
const WORKLET_TIMEOUT_MS = 10_000;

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
    await loadWorklet(context);
    const stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
    tracks = stream.getTracks();
    signal.throwIfAborted();
    const worklet = new AudioWorkletNode(context, "pcm", MONO);
    worklet.port.onmessage = ({ data }) => signal.aborted || onBlock(data, context.sampleRate);
    context.createMediaStreamSource(stream).connect(worklet);
  } catch (error) {
    release();
    throw error instanceof Problem ? error : new Problem(CODES[error.name] ?? "microphone_busy");
  }
  tracks[0].addEventListener("ended", onLost, { signal });
  signal.addEventListener("abort", release);
}

/** The worklet's code comes from the service, so a failure here is not the microphone's. */
function loadWorklet(context) {
  return new Promise((resolve, reject) => {
    const fail = () => reject(new Problem("unreachable"));
    setTimeout(fail, WORKLET_TIMEOUT_MS);
    context.audioWorklet.addModule(new URL("pcm-worklet.js", import.meta.url)).then(resolve, fail);
  });
}
