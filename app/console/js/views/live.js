import { Stream } from "../audio/stream.js";
import { fill, h, nameOf } from "../dom.js";
import { clock } from "../format.js";
import { Deck } from "../parts/deck.js";
import { Outcome } from "../parts/outcome.js";
import { emptyState, heading, nobodyEnrolled } from "../parts/states.js";
import { avatar, ranking, skippedNote, verdict } from "../parts/verdict.js";

const MAX_HISTORY = 50;

export function liveView(session) {
  const { api, scope, signal } = session;
  const outcome = new Outcome(signal, session.isEmpty ? nobodyEnrolled(session) : idle());
  const history = new History();
  let current = null; // outlasts its stream, which is opened again after a rebuild

  const deck = new Deck({
    label: "Listen",
    hint: "Listens until you stop it.",
    signal,
    onBlock(block, sampleRate) {
      current ??= listen(sampleRate);
      current.stream.send(block);
    },
    onStop() {
      current?.stream.end();
      current = null;
    },
  });

  function listen(sampleRate) {
    const listening = { stream: null };
    const now = new Now();
    const onEvent = (event) => {
      if (event.type === "ready") outcome.show(now.element);
      if (event.type === "speaker") history.add(event);
      now.hear(event);
    };
    history.clear();
    outcome.run("Connecting…", async (signal) => {
      if (listening.stream && listening !== current) return idle();
      listening.stream = new Stream({ api, scope, sampleRate, signal, onEvent });
      try {
        now.hear(await listening.stream.finished);
        return now.element;
      } catch (problem) {
        if (problem.code === "no_speech") return idle(); // stopped before anyone spoke
        if (problem.code !== "rebuilding" && listening === current) deck.stop();
        throw problem;
      }
    });
    return listening;
  }

  return [
    heading("Who is speaking now?", "Follow a conversation as it happens. The audio is not kept."),
    h(
      "div.columns",
      h("section.card.stack", deck.element, history.element),
      h("section.card.wide", outcome.element),
    ),
  ];
}

function idle() {
  return emptyState("live", "Not listening", "Names appear here as people speak.");
}

/** The latest verdict. It stays through pauses, greyed, so that the page does not flicker. */
class Now {
  #when = h("p.eyebrow", { "aria-live": "off" });
  #answer = h("div.stack", emptyState("live", "Listening", "A name takes a second or two."));
  #hasVerdict = false;
  element = h("div.stack", this.#when, this.#answer);

  hear(event) {
    if (event.candidates) {
      this.#hasVerdict = true;
      fill(this.#answer, verdict(event), ranking(event), skippedNote(event.skipped));
    }
    const before = this.#hasVerdict ? "Last heard:" : "";
    const captions = {
      speech_start: `Someone is speaking… ${before}`,
      speaker: "Speaking now:",
      final: "Stopped. Last heard:",
    };
    this.#when.textContent = captions[event.type] ?? `Nobody is speaking. ${before}`;
    this.#answer.classList.toggle("past", event.type !== "speaker");
  }
}

/** Each change of voice, newest first. */
class History {
  element = h("ol.rows.history", { "aria-label": "Voices heard", tabindex: 0 });
  #latest;

  add({ time, speaker }) {
    const identity = speaker?.id ?? null;
    if (identity === this.#latest) return;
    this.#latest = identity;
    const name = h("span.grow", speaker ? nameOf(speaker) : "Unknown voice");
    this.element.prepend(h("li", avatar(speaker), name, h("span.clock", clock(time))));
    this.element.children[MAX_HISTORY]?.remove();
  }

  clear() {
    this.#latest = undefined;
    this.element.replaceChildren();
  }
}
