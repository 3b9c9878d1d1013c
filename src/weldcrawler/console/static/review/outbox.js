// Reviews that the server has not stored yet. They outlast a reload, a lost link and a crash.

const PREFIX = "unsent/";

let count = 0;

export class Outbox {
  #prefix;

  /** `run` is what tells the run from all others. What an earlier page left is taken over. */
  constructor(run) {
    this.#prefix = `${PREFIX}${run}/`;
    const names = Object.keys(localStorage).filter((name) => name.startsWith(this.#prefix));
    this.waiting = names.sort().map((name) => JSON.parse(localStorage.getItem(name)));
  }

  /** Gives the review a key, by which the server knows one that it has stored already. */
  add(review) {
    count += 1;
    const [random] = crypto.getRandomValues(new Uint32Array(1));
    const keyed = { ...review, key: `${Date.now()}-${String(count).padStart(6, "0")}-${random}` };
    localStorage.setItem(this.#prefix + keyed.key, JSON.stringify(keyed));
    this.waiting.push(keyed);
    return keyed;
  }

  removeFirst() {
    localStorage.removeItem(this.#prefix + this.waiting.shift().key);
  }
}
