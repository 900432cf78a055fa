import { Api } from "../api.js";
import { button, field, h, withCode } from "../dom.js";
import { count } from "../format.js";
import { icon } from "../icons.js";
import { rememberKey, rememberScope } from "../session.js";
import { ask } from "./dialog.js";
import { keyInput, nameInput, select } from "./inputs.js";

const NEW_COLLECTION = "";

export function scopeButton(session, onChange) {
  return button(
    "scope",
    () => openSettings(session, onChange),
    h("span.unseen", "Settings: collection "),
    h("bdi", session.scope.collection),
    h("span.unseen", ", engine "),
    h("span.muted", session.engineInUse),
    icon("settings"),
  );
}

export function engineNote({ engines, engineInUse }) {
  const missing = engines.items.some(({ name, installed }) => name === "campplus" && !installed);
  const advice =
    " `campplus` is far more accurate. To install it, run `voiceid models pull campplus` " +
    "where the service runs.";
  return withCode(`Running on \`${engineInUse}\`.${missing ? advice : ""}`);
}

function openSettings(session, onChange) {
  const collection = select(collectionOptions(session), session.scope.collection);
  const engine = select(engineOptions(session), session.scope.engine);
  const key = keyInput({ required: false });
  const newName = nameInput();
  const newField = field("Name of the new collection", newName);
  const showNewField = () => {
    newField.hidden = newName.disabled = collection.value !== NEW_COLLECTION;
  };
  collection.addEventListener("change", showNewField);
  showNewField();

  const forget = () => {
    rememberKey("");
    onChange();
  };
  ask({
    title: "Settings",
    action: "Save",
    body: [
      field("Collection", collection),
      newField,
      field("Engine", engine),
      h("p.hint", engineNote(session)),
      session.hasKey && [
        field("Another API key", key),
        h("p.hint", `Your key has the ${session.role} role. `, button("link", forget, "Forget it")),
      ],
    ],
    async submit() {
      const scope = { collection: collection.value || newName.value.trim(), engine: engine.value };
      // The service says whether it takes the new name and the new key.
      if (!newName.disabled) await session.api.get("speakers", { collection: scope.collection });
      if (key.value) {
        await new Api(key.value.trim()).get("access");
        rememberKey(key.value.trim());
      }
      rememberScope(scope);
      onChange();
    },
  });
}

function collectionOptions({ collections, scope, confined, can }) {
  const sizes = new Map([
    [scope.collection, 0],
    ...collections.map(({ name, speakers }) => [name, speakers]),
  ]);
  if (!confined && !sizes.has("default")) sizes.set("default", 0);
  const options = [...sizes].map(([name, size]) => [name, `${name} (${count(size, "speaker")})`]);
  return can("enroll") && !confined ? [...options, [NEW_COLLECTION, "New collection…"]] : options;
}

function engineOptions({ engines }) {
  const option = ({ name, installed }) =>
    installed ? [name, name] : [name, `${name} (not installed)`, true];
  return [["", `Default (${engines.default})`], ...engines.items.map(option)];
}
