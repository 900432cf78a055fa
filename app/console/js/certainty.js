// A false match rate in plain words. It is the chance that a stranger comes this close, not the
// chance that the answer is right, so it is never shown as a percentage of confidence.

const RAREST = 1e-4; // below this, the estimate is an extrapolation
const GRADES = [
  { upTo: RAREST, steps: 4, words: "Very strong match" },
  { upTo: 1e-3, steps: 3, words: "Strong match" },
  { upTo: 1e-2, steps: 2, words: "Likely match" },
  { upTo: 1e-1, steps: 1, words: "Some resemblance" },
  { upTo: Infinity, steps: 0, words: "No match" },
];

export const MAX_STEPS = GRADES[0].steps;

export function grade(rate) {
  return GRADES.find(({ upTo }) => rate <= upTo);
}

export function odds(rate) {
  if (rate > 0.5) return "Most strangers would come this close.";
  const tries = Number((1 / Math.max(rate, RAREST)).toPrecision(1)).toLocaleString("en");
  const about = rate < RAREST ? "less than" : "about";
  return `A stranger would come this close ${about} once in ${tries} tries.`;
}
