// The page's copy of one run. It sends reviews one by one, and takes in what others have done.

import { $, capitalised, notify, pause } from "../dom.js";
import { RETRY_DELAY, mayPass, requestJson } from "../server.js";
import { Outbox } from "./outbox.js";

const STATE_AFTER = { confirm: "confirmed", dismiss: "dismissed", repaired: "repaired" };

export const isUnreviewed = (finding) => finding.state === "unreviewed";

/** The reviewer's name. If it is missing, this asks for it and gives "". */
export function reviewer() {
  const name = $("#reviewer").value.trim();
  if (name) {
    localStorage.setItem("reviewer", name);
  } else {
    notify("give your name first: every decision shows who made it");
    $("#reviewer").focus();
  }
  return name;
}

export class Run {
  findings = []; // by weld, and along each
  overview = null;
  error = ""; // why the last request failed
  #items = new Map(); // as console/page_items.py makes them
  #version = "";
  #overviewBasis;
  #fetchingOverview;
  #outbox;
  #answers = new Map(); // for each review's key, who waits for it
  #queue = Promise.resolve();
  #onChange;

  constructor(name, onChange) {
    this.name = name;
    this.#onChange = onChange;
  }

  path = (rest = "") => `runs/${encodeURIComponent(this.name)}${rest}`;
  item = (key) => this.#items.get(key);
  finding = (id) => this.findings.find((each) => each.id === id || each.joined.includes(id));

  get loaded() {
    return this.#items.size > 0;
  }

  get unsent() {
    return this.#outbox?.waiting.length ?? 0;
  }

  /** Takes in what has changed on the server. */
  refresh() {
    return this.#inTurn(async () => {
      try {
        this.#take(await requestJson(this.path(`?version=${this.#version}`)));
      } catch (error) {
        this.#fail(error);
      }
    });
  }

  /** Fetches the overview, unless the one that is here still holds. */
  refreshOverview() {
    this.#fetchingOverview ??= this.#fetchOverview().finally(() => (this.#fetchingOverview = null));
    return this.#fetchingOverview;
  }

  async #fetchOverview() {
    const basis = this.item("overview_basis");
    if (!basis || basis === this.#overviewBasis) return;
    this.overview = await requestJson(this.path("/overview"));
    this.#overviewBasis = basis;
    if (this.overview.error) notify(this.overview.error, 20);
    await this.refresh(); // which has the verdicts now
    this.#onChange();
  }

  /** Stores a review. It gives what was done, or throws the reason why it was refused. */
  submit(review) {
    const { key } = this.#outbox.add(review);
    const answer = new Promise((...settle) => this.#answers.set(key, settle));
    this.#inTurn(() => this.#sendFirst());
    this.#publish();
    return answer;
  }

  #inTurn(work) {
    this.#queue = this.#queue.then(work).catch(console.error);
    return this.#queue;
  }

  async #sendFirst() {
    const [body] = this.#outbox.waiting;
    const leftOver = [() => {}, ({ message }) => notify(`not saved: ${message}`, 20)];
    const [resolve, reject] = this.#answers.get(body.key) ?? leftOver;
    this.#answers.delete(body.key);
    for (;;) {
      let answer;
      try {
        const path = this.path(`/reviews?version=${this.#version}`);
        answer = await requestJson(path, { method: "POST", body });
      } catch (error) {
        if (mayPass(error)) {
          this.#fail(error);
          await pause(RETRY_DELAY);
          continue;
        }
        this.#outbox.removeFirst();
        this.#publish();
        this.refresh(); // which shows what has changed
        return reject(error);
      }
      this.#outbox.removeFirst();
      this.#take(answer);
      return resolve(answer.done);
    }
  }

  #fail(error) {
    if (error.status === 401) $("#sign-in").hidden = false;
    this.error = capitalised(error.message);
    this.#onChange();
  }

  #take({ version, whole, items, done }) {
    const changed = Object.keys(items).length > 0 || this.error;
    this.#version = version;
    this.error = "";
    if (whole) {
      this.#items.clear();
      this.#overviewBasis = undefined; // a server that has started anew needs it for the verdicts
    }
    for (const [key, value] of Object.entries(items)) {
      if (value === null) this.#items.delete(key);
      else this.#items.set(key, value);
    }
    if (!this.#outbox) {
      this.#outbox = new Outbox(`${this.name}/${this.item("about").date}`);
      this.#outbox.waiting.forEach(() => this.#inTurn(() => this.#sendFirst()));
      $("#reviewer").value ||= localStorage.getItem("reviewer") ?? this.item("job").inspector;
    }
    if (changed || done !== undefined) this.#publish();
  }

  /** Lists the findings, with the decisions that are still on their way. */
  #publish() {
    const pending = new Map();
    for (const { finding, action } of this.#outbox.waiting) {
      if (action in STATE_AFTER) pending.set(finding, STATE_AFTER[action]);
    }
    const order = new Map(this.item("welds").map(({ name }, n) => [name, n]));
    const rank = ({ weld }) => order.get(weld) ?? order.size;
    this.findings = [...this.#items]
      .filter(([key]) => key.startsWith("finding/"))
      .map(([, each]) => (pending.has(each.id) ? { ...each, state: pending.get(each.id) } : each))
      .sort((a, b) => rank(a) - rank(b) || a.distance - b.distance || a.id - b.id);
    this.#onChange();
  }
}
