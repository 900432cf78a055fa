// A false match rate in plain words. It is the chance that a stranger comes this close, not the
// chance that the answer is right, so it is never shown as a percentage of confidence.

const RAREST = 1e-4; // below this, the estimate is an extrapolation
const NAMED = [
  { upTo: RAREST, level: 4, label: "Very strong match" },
  { upTo: 1e-3, level: 3, label: "Strong match" },
  { upTo: 1e-2, level: 2, label: "Likely match" },
  { upTo: Infinity, level: 1, label: "Weak match" },
];
const NOT_NAMED = [
  { upTo: 1e-1, level: 1, label: "Some resemblance" },
  { upTo: Infinity, level: 0, label: "No match" },
];

export const MAX_LEVEL = NAMED[0].level;

/** Only the service decides who is a match, so these words never contradict its answer. */
export function matchStrength(rate, isNamed) {
  return (isNamed ? NAMED : NOT_NAMED).find(({ upTo }) => rate <= upTo);
}

export function strangerOdds(rate) {
  if (rate > 0.5) return "Most strangers would come this close.";
  const tries = Number((1 / Math.max(rate, RAREST)).toPrecision(1)).toLocaleString("en");
  const about = rate < RAREST ? "less than" : "about";
  return `A stranger would come this close ${about} once in ${tries} tries.`;
}
