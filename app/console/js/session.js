import { Api } from "./api.js";

const ROLES = ["identify", "enroll", "admin"];

/** The key lasts as long as the tab. The other choices are kept for the next visit. */
export function rememberKey(key) {
  sessionStorage.setItem("voiceid.key", key);
}

export function rememberScope({ collection, engine }) {
  localStorage.setItem("voiceid.collection", collection);
  localStorage.setItem("voiceid.engine", engine);
}

/** The user's choices, checked against what the service has and their key allows. */
export async function openSession(signal) {
  const key = sessionStorage.getItem("voiceid.key");
  const api = new Api(key);
  const access = await api.get("access", {}, signal);
  const [engines, collections] = await Promise.all([
    api.get("engines", {}, signal),
    api.get("collections", {}, signal),
  ]);

  const confined = access.collections.length > 0;
  let collection = localStorage.getItem("voiceid.collection") || "default";
  if (confined && !access.collections.includes(collection)) [collection] = access.collections;
  const wanted = localStorage.getItem("voiceid.engine");
  const engine = engines.items.find((item) => item.installed && item.name === wanted)?.name ?? "";

  return {
    api,
    hasKey: Boolean(key),
    role: access.role,
    can: (role) => ROLES.indexOf(access.role) >= ROLES.indexOf(role),
    confined,
    collections,
    engines,
    engineInUse: engine || engines.default,
    isEmpty: !collections.find(({ name }) => name === collection)?.speakers,
    scope: { collection, engine }, // with no engine, the service picks its default
  };
}
