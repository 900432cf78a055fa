import { avatar, matchResult } from "../components/match-result.js";
import { problemNotice } from "../components/notices.js";
import { emptyState, nobodyEnrolled } from "../components/placeholders.js";
import { Recorder } from "../components/recorder.js";
import { StatusRegion } from "../components/status-region.js";
import { h, nameOf, pageHeading, setChildren } from "../dom.js";
import { clock } from "../format.js";
import { Problem } from "../problem.js";
import { session } from "../session.js";
import { Stream } from "../stream.js";

const MAX_HISTORY = 50;

export function liveView(view) {
  const status = new StatusRegion(view, session.isEmpty ? nobodyEnrolled() : idle());
  const history = new SpeakerHistory();
  let current = null; // outlasts its stream, which is opened again after a rebuild

  const recorder = new Recorder({
    view,
    label: "Listen",
    hint: "Listens until you stop it.",
    onStart: () => status.reset(),
    onBlock(block, sampleRate) {
      current ??= listen(sampleRate);
      current.stream.send(block);
    },
    onStop() {
      current?.stream.end();
      current?.latest.update({ type: "final" });
      current = null;
    },
  });

  function listen(sampleRate) {
    const latest = new LatestResult();
    const listening = { stream: null, latest };
    const onEvent = (event) => {
      if (event.type === "speaker") history.add(event);
      if (listening === current) latest.update(event);
      if (event.type === "ready") status.show(latest.element);
    };
    const stalled = problemNotice(new Problem("stream_stalled"));
    const onStall = (isStalled) => {
      if (isStalled !== stalled.isConnected) status.show(isStalled ? stalled : latest.element);
    };

    async function follow(signal) {
      if (listening.stream && listening !== current) return idle();
      const { api, scope } = session;
      listening.stream = new Stream({ api, scope, sampleRate, signal, onEvent, onStall });
      try {
        latest.update(await listening.stream.finished);
        return latest.element;
      } catch (problem) {
        if (problem.code === "no_speech") return idle(); // stopped before anyone spoke
        if (problem.code !== "rebuilding" && listening === current) recorder.stop();
        throw problem;
      }
    }

    history.clear();
    status.run("Connecting…", follow, { retry: () => recorder.start() });
    return listening;
  }

  return [
    pageHeading(
      "Who is speaking now?",
      "Follow a conversation as it happens. The audio is not kept.",
    ),
    h(
      "div.columns",
      h("section.card.stack.aside", recorder.element, history.element),
      h("section.card.wide", status.element),
    ),
  ];
}

function idle() {
  return emptyState("live", "Not listening", "Names appear here as people speak.");
}

/** It stays through pauses, greyed, so that the page does not flicker. */
class LatestResult {
  #caption = h("p.eyebrow", { "aria-live": "off" });
  #result = h("div.stack", emptyState("live", "Listening", "A name takes a second or two."));
  #hasResult = false;
  element = h("div.stack", this.#caption, this.#result);

  update(event) {
    if (event.candidates) {
      this.#hasResult = true;
      setChildren(this.#result, matchResult(event));
    }
    const before = this.#hasResult ? "Last heard:" : "";
    const captions = {
      speech_start: `Someone is speaking… ${before}`,
      speaker: "Speaking now:",
      final: `Stopped. ${before}`,
    };
    this.#caption.textContent = captions[event.type] ?? `Nobody is speaking. ${before}`;
    this.#result.classList.toggle("stale", event.type !== "speaker");
  }
}

/** Each change of voice, newest first. */
class SpeakerHistory {
  element = h("ol.rows.history", { "aria-label": "Voices heard", tabindex: 0 });
  #latest;

  add({ time, speaker }) {
    const identity = speaker?.id ?? null;
    if (identity === this.#latest) return;
    this.#latest = identity;
    const name = h("span.grow.truncate", speaker ? nameOf(speaker) : "Unknown voice");
    this.element.prepend(h("li", avatar(speaker), name, h("span.clock", clock(time))));
    this.element.children[MAX_HISTORY]?.remove();
  }

  clear() {
    this.#latest = undefined;
    this.element.replaceChildren();
  }
}
