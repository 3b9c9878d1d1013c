// Findings, reviews and lengths in words, and the colours of states.

import { capitalised } from "../dom.js";

export const STATE_COLOURS = {
  // The last is drawn on top.
  dismissed: "#fff",
  repaired: "#2e9e5b",
  unreviewed: "#ffc400",
  confirmed: "#c00000",
};

class Unit {
  constructor({ symbol, metres, digits }) {
    Object.assign(this, { symbol, metres, digits });
  }

  number = (metres) => Number((metres / this.metres).toFixed(this.digits));
  digitsOf = (metres) => this.number(metres).toFixed(this.digits);
  text = (metres) => `${this.digitsOf(metres)}\u00a0${this.symbol}`;
}

/** The units in which a run gives distances along a weld, and the sizes of flaws. */
export function unitsOf(run) {
  const { distance, size } = run.item("about").units;
  return { distance: new Unit(distance), size: new Unit(size) };
}

export function reviewLine({ text, reviewer, date, comment, undone }) {
  const who = `${text}${reviewer && ` by ${reviewer}`}, ${date.slice(0, 10)}`;
  return `${who}${comment && `: ${comment}`}${undone ? " (undone)" : ""}`;
}

export function placeOf({ weld, distance, from_datum, uncertain }, units) {
  const [u, v] = from_datum.map(units.distance.text);
  if (!weld) return `On the plate, u ${u}, v ${v} from the datum`;
  return `${weld} at ${units.distance.text(distance)}${uncertain ? " (uncertain)" : ""}`;
}

export function sizeOf({ length, width, cut }, { size }) {
  return length ? `${cut ? "at least " : ""}${size.digitsOf(length)} × ${size.text(width)}` : "";
}

/** What the model made of a finding. */
function originOf(finding, run) {
  if (!finding.model) return "Added by a reviewer";
  const [label, length] = finding.model;
  const { labels } = run.item("about");
  const name = Object.hasOwn(labels, label) ? labels[label] : label;
  const others = finding.also.filter((each) => each !== name);
  const facts = [
    `The model: ${name}`,
    finding.resized && length && unitsOf(run).size.text(length),
    `score ${finding.score.toFixed(2)}`,
    others.length && `or ${others.join(", ")}`,
    finding.attachment && `in A${finding.attachment}`,
  ];
  return facts.filter(Boolean).join(", ");
}

/** A finding's place, size and origin, in a few lines. */
export function describe(finding, run) {
  const units = unitsOf(run);
  const lines = [
    [placeOf(finding, units), sizeOf(finding, units)].filter(Boolean).join(" · "),
    originOf(finding, run) + (finding.seen_at && `; seen at ${finding.seen_at}`),
    finding.reopened && "It has changed since its review, or reviewers differ: decide again",
  ];
  return lines.filter(Boolean).map(capitalised).join("\n");
}
