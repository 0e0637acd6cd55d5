// Shared by the report and the playground. Strings become text nodes, never markup, so a
// program's names and strings cannot act on the page.
"use strict";

/** @typedef {Node | string | false | null | undefined} Part */
/** @typedef {Part | (Part | Part[])[]} Content */

/**
 * Gives an element its attributes and content. `onclick` and the like take functions.
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes
 * @param {Content[]} content
 */
function fill(element, attributes, ...content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  element.replaceChildren();
  for (const part of content.flat(2)) if (part) element.append(part);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} attributes
 * @param {Content[]} content
 */
function h(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, ...content);
}

const LOX_TOKEN = new RegExp([
  /(?<comment>\/\/.*)|(?<string>"[^"]*"?)|(?<number>\d+(?:\.\d+)?|(?:true|false|nil)\b)/,
  /(?<keyword>(?:and|class|else|for|fun|if|or|print|return|super|this|var|while)\b)/,
  /(?<call>\w+(?=\())|(?<jump>(?:break|continue)(?=;)|static(?= \w))|\w+|\s+|[^]/,
].map((part) => part.source).join("|"), "gu");

/** Splits Lox into tokens, space included. @param {string} source */
function tokens(source) {
  return Array.from(source.matchAll(LOX_TOKEN), ({ 0: text, groups = {} }) => {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    return { text, kind: kind === "jump" ? "keyword" : kind };
  });
}

/** @param {{text: string, kind?: string}} token */
function coloured({ text, kind }) {
  return kind ? h("span", { class: `lox-${kind}` }, text) : text;
}

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.round(Math.abs(value)) >= step && unit + 1 < units.length; unit++) value /= step;
  return `${unit === 0 || Math.abs(value) >= 100 ? Math.round(value) : +value.toPrecision(3)}\u00a0${units[unit]}`;
}

/** @param {number} bytes */
const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
/** @param {number} ns */
const time = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
/** @param {number} number */
const count = (number) => number.toLocaleString("en");
/** @param {number} number @param {string} noun */
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
/** @param {number} part @param {number} whole */
const percent = (part, whole) => `${+((100 * part) / (whole || 1)).toFixed(part * 10 < whole ? 1 : 0)}%`;
