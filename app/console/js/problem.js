const CONNECTION_CODES = ["unreachable", "stream_backlog"];

/** A failure, with the members of the service's problem documents. `messages.js` words it. */
export class Problem extends Error {
  constructor(code, members = {}) {
    super(code);
    Object.assign(this, members, { code });
  }

  /** Whether the same request may succeed later. */
  get isTransient() {
    return this.status >= 500 || this.status === 408 || CONNECTION_CODES.includes(this.code);
  }
}
