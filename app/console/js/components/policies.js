import { field, h } from "../dom.js";
import { session } from "../session.js";
import { openDialog } from "./dialog.js";
import { nameInput } from "./inputs.js";
import { warning } from "./notices.js";

const AUDIO_COST =
  "Saving erases all the audio in this collection, for good. Everyone stays enrolled, but must " +
  "enroll again for any engine that is installed later.";
const RETENTION_COST = "Saving erases whoever and whatever has been unused for this long.";

/** Only what was changed is sent, so that another admin's change stands. */
export async function openPoliciesDialog() {
  const { api, scope, policies } = session;
  const number = (name, limits) =>
    h("input", { type: "number", name, value: policies[name], placeholder: "None", ...limits });
  const checkbox = (name) => h("input", { type: "checkbox", name, checked: policies[name] });
  const rate = number("max_false_match_rate", {
    min: 0,
    max: 1,
    step: "any",
    placeholder: "The service's",
  });
  const days = number("retention_days", { min: 0, step: "any" });
  const failures = number("max_failed_verifications", { min: 1 });
  const keepAudio = checkbox("keep_audio");
  const consent = checkbox("require_consent");

  const valueOf = (input) =>
    input.type === "checkbox" ? input.checked : input.value ? input.valueAsNumber : null;
  const isChanged = (input) => valueOf(input) !== policies[input.name];
  const [audioCost, retentionCost] = [warning(AUDIO_COST), warning(RETENTION_COST)];
  function showCosts() {
    audioCost.hidden = keepAudio.checked || !isChanged(keepAudio);
    retentionCost.hidden = !days.value || !isChanged(days);
  }
  for (const input of [keepAudio, days]) input.addEventListener("input", showCosts);
  showCosts();

  const saved = await openDialog({
    title: ["Policies of ", h("bdi", scope.collection)],
    action: "Save",
    body: [
      h("div.options", h("label", keepAudio, "Keep audio"), h("label", consent, "Require consent")),
      audioCost,
      field("Days until unused data is erased", days),
      retentionCost,
      field("Failed verifications allowed in an hour", failures),
      field("Accepted chance of naming a stranger", rate),
    ],
    submit() {
      const changed = [rate, days, failures, keepAudio, consent].filter(isChanged);
      const changes = Object.fromEntries(changed.map((input) => [input.name, valueOf(input)]));
      return api.put(`collections/${encodeURIComponent(scope.collection)}`, changes);
    },
  });
  if (saved) session.update({});
}

export function openLiftDialog() {
  const { api, scope } = session;
  const name = nameInput();
  return openDialog({
    title: "Lift an opt-out",
    action: "Allow this name again",
    body: [field("Name", name), h("p.hint", "Names of those who opted out cannot be listed.")],
    submit() {
      const query = new URLSearchParams({ name: name.value, collection: scope.collection });
      return api.delete(`opt-outs?${query}`);
    },
  });
}
