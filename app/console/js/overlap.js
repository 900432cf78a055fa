// Where people talk at once. Turns on different channels do not disturb each other's sound.

/** Gives each turn, which must come in order of their start, the `overlaps` within it. */
export function withOverlaps(turns) {
  const marked = turns.map((turn) => ({ ...turn, overlaps: [] }));
  marked.forEach((turn, index) => {
    for (let next = index + 1; marked[next]?.start < turn.end; next++) {
      const other = marked[next];
      if (other.channel !== turn.channel) continue;
      const overlap = { start: other.start, end: Math.min(turn.end, other.end) };
      turn.overlaps.push(overlap);
      other.overlaps.push(overlap);
    }
  });
  return marked;
}

/** The parts of a turn in which nobody else speaks. */
export function partsAlone({ start, end, channel, overlaps }) {
  const parts = [];
  for (const overlap of [...overlaps, { start: end, end }]) {
    if (overlap.start > start) parts.push({ start, end: overlap.start, channel });
    start = Math.max(start, overlap.end);
  }
  return parts;
}

/** A timeline's voices, each with its turns. A speaker may be called "unknown-1". */
export function voicesWithTurns(timeline) {
  const identity = ({ speaker, label }) => speaker?.id ?? label;
  const turns = Map.groupBy(withOverlaps(timeline.turns), identity);
  return timeline.voices.map((voice) => ({ ...voice, turns: turns.get(identity(voice)) }));
}
