import { Stream } from "../audio/stream.js";
import { h, nameOf } from "../dom.js";
import { clock } from "../format.js";
import { Deck } from "../parts/deck.js";
import { Outcome } from "../parts/outcome.js";
import { emptyState, heading, nobodyEnrolled } from "../parts/states.js";
import { avatar, ranking, verdict } from "../parts/verdict.js";

const MAX_HISTORY = 50;

export function liveView(session) {
  const { api, scope, signal } = session;
  const idle = () => emptyState("live", "Not listening", "Names appear here as people speak.");
  const outcome = new Outcome(signal, session.isEmpty ? nobodyEnrolled(session) : idle());
  const history = new History();
  let take = null;

  const deck = new Deck({
    label: "Listen",
    hint: "Listens until you stop it.",
    signal,
    onBlock(block, sampleRate) {
      take ??= listen(sampleRate);
      take.stream.send(block);
    },
    onStop() {
      take?.stream.end();
      take = null;
    },
  });

  function listen(sampleRate) {
    const mine = {};
    history.clear();
    outcome.run("Connecting…", async (signal) => {
      if (mine.stream && take !== mine) return idle(); // stopped while voiceprints were rebuilt
      mine.stream = new Stream({ api, scope, sampleRate, signal, onEvent });
      try {
        const final = await mine.stream.finished;
        return final.candidates.length ? answer("Last heard", final) : idle();
      } catch (problem) {
        if (problem.code !== "rebuilding" && take === mine) deck.stop();
        throw problem;
      }
    });
    return mine;
  }

  let current = null;
  function onEvent(event) {
    if (event.type === "ready") {
      current = null;
      outcome.show(emptyState("live", "Listening", "Nobody is speaking."));
    } else if (event.type === "speech_start") {
      outcome.show(emptyState("identify", "Someone is speaking", "A name takes a second or two."));
      current = null;
    } else if (event.type === "speaker") {
      current = event;
      history.add(event);
      outcome.show(answer("Speaking now", event));
    } else if (event.type === "speech_end") {
      const quiet = emptyState("live", "Listening", "Nobody is speaking.");
      outcome.show(current ? answer("Last heard", current) : quiet);
    }
  }

  return [
    heading("Who is speaking now?", "Follow a conversation as it happens. The audio is not kept."),
    h(
      "div.columns",
      h("section.card.stack", deck.element, history.element),
      h("section.card.wide.aside", outcome.element),
    ),
  ];
}

function answer(when, event) {
  return h("div.stack", h("p.eyebrow", when), verdict(event), ranking(event));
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
