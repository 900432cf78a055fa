import { Api } from "./api.js";

const ROLES = ["identify", "enroll", "admin"];
const NEW_COLLECTION = {
  max_false_match_rate: null,
  keep_audio: true,
  require_consent: false,
  retention_days: null,
  max_failed_verifications: null,
};

/**
 * This tab's key, collection and engine, checked against what the service has and the key allows.
 * Fires `change` when the user changes any, `load` when they have been checked, and `scopechange`
 * once requests would go elsewhere.
 */
class Session extends EventTarget {
  /** The fields that say where a request goes. With no engine, the service picks its default. */
  scope = null;

  get hasKey() {
    return Boolean(sessionStorage.getItem("voiceid.key"));
  }

  get api() {
    return new Api(sessionStorage.getItem("voiceid.key"));
  }

  can(role) {
    return ROLES.indexOf(this.role) >= ROLES.indexOf(role);
  }

  async load(signal) {
    const access = await this.api.get("access", {}, signal);
    const [engines, collections] = await Promise.all([
      this.api.get("engines", {}, signal),
      this.api.get("collections", {}, signal),
    ]);

    const allowed = access.collections;
    let collection = preference("collection") || "default";
    if (allowed.length && !allowed.includes(collection)) [collection] = allowed;
    const isChosen = ({ name, installed }) => installed && name === preference("engine");
    const engine = engines.items.find(isChosen)?.name ?? "";

    this.role = access.role;
    this.allowedCollections = allowed; // none means all
    this.engines = engines;
    this.engineInUse = engine || engines.default;
    this.policies = collections.find(({ name }) => name === collection) ?? NEW_COLLECTION;
    this.isEmpty = !this.policies.speakers;
    this.dispatchEvent(new Event("load"));
    if (collection === this.scope?.collection && engine === this.scope.engine) return;
    this.scope = { collection, engine };
    this.dispatchEvent(new Event("scopechange"));
  }

  /** The key lasts as long as the tab. The other choices are also where new tabs start. */
  update({ key, ...preferences }) {
    if (key !== undefined) sessionStorage.setItem("voiceid.key", key);
    for (const [name, value] of Object.entries(preferences)) {
      sessionStorage.setItem(`voiceid.${name}`, value);
      localStorage.setItem(`voiceid.${name}`, value);
    }
    this.dispatchEvent(new Event("change"));
  }
}

/** Copied into the tab when first read, so that no other tab can change it. */
function preference(name) {
  const item = `voiceid.${name}`;
  return (sessionStorage[item] ??= localStorage[item] ?? "");
}

export const session = new Session();
