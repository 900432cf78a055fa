import { Api } from "../api.js";
import { button, field, h, setChildren, withCode } from "../dom.js";
import { count } from "../format.js";
import { icon } from "../icons.js";
import { session } from "../session.js";
import { openDialog } from "./dialog.js";
import { keyInput, nameInput, options } from "./inputs.js";

const NEW_COLLECTION = "";

export function settingsButton() {
  return button(
    "settings-button",
    openSettings,
    h("span.visually-hidden", "Settings: collection "),
    h("bdi.truncate", session.scope.collection),
    h("span.visually-hidden", ", engine "),
    h("span.muted.truncate", session.engineInUse),
    icon("settings"),
  );
}

export function engineNote() {
  const isMissing = ({ name, installed }) => name === "campplus" && !installed;
  const advice =
    " `campplus` is far more accurate. To install it, run `voiceid models pull campplus` " +
    "where the service runs.";
  const suffix = session.engines.items.some(isMissing) ? advice : "";
  return withCode(`Running on \`${session.engineInUse}\`.${suffix}`);
}

async function openSettings() {
  const collection = collectionSelect();
  const engine = h("select", options(engineChoices(), session.scope.engine));
  const key = keyInput({ required: false });
  const newName = nameInput();
  const newField = field("Name of the new collection", newName);
  const showNewField = () => {
    newField.hidden = newName.disabled = collection.value !== NEW_COLLECTION;
  };
  collection.addEventListener("change", showNewField);
  showNewField();

  const changes = await openDialog({
    title: "Settings",
    action: "Save",
    body: [
      field("Collection", collection),
      newField,
      field("Engine", engine),
      h("p.hint", engineNote()),
      session.hasKey && [
        field("Another API key", key),
        h(
          "p.hint",
          `Your key has the ${session.role} role. `,
          button("link", forgetKey, "Forget it"),
        ),
      ],
    ],
    async submit() {
      const newKey = key.value.trim() || undefined;
      const api = newKey ? new Api(newKey) : session.api;
      if (newKey) await api.get("access");
      const name = collection.value || (await createCollection(api, newName.value));
      return { collection: name, engine: engine.value, key: newKey };
    },
  });
  if (!changes) return;
  // A speaker's page belongs to the collection that is being left.
  if (changes.collection !== session.scope.collection) {
    history.replaceState(null, "", location.hash.split("/", 2).join("/"));
  }
  session.update(changes);
}

/** Gives the name as the service stores it. */
async function createCollection(api, name) {
  return (await api.put(`collections/${encodeURIComponent(name)}`, {})).name;
}

/** The reload leaves nothing in memory for the next person at this screen. */
function forgetKey() {
  session.update({ key: "" });
  location.reload();
}

/** Starts with the current collection alone, and fills in as the service counts them now. */
function collectionSelect() {
  const { api, scope, allowedCollections } = session;
  const canCreate = session.can("enroll") && !allowedCollections.length;
  const select = h("select");
  function draw(collections) {
    const labels = new Map([scope.collection, ...allowedCollections].map((name) => [name, name]));
    for (const { name, speakers } of collections) {
      labels.set(name, `${name} (${count(speakers, "speaker")})`);
    }
    if (canCreate) labels.set(NEW_COLLECTION, "New collection…");
    setChildren(select, options([...labels], select.length ? select.value : scope.collection));
  }
  draw([]);
  api
    .get("collections")
    .then(draw, () => select.append(...options([["?", "The others cannot be loaded", true]])));
  return select;
}

function engineChoices() {
  const { engines } = session;
  const choice = ({ name, installed }) =>
    installed ? [name, name] : [name, `${name} (not installed)`, true];
  return [["", `Default (${engines.default})`], ...engines.items.map(choice)];
}
