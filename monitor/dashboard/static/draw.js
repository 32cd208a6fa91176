// Pages describe what they show, and Preact changes only what differs from the screen. So a redraw
// keeps typing, focus, scroll and playback. Text only ever enters the page as a text node.
import { createElement } from "./vendor/preact-11.3.0.js";

export { Component, Fragment, render } from "./vendor/preact-11.3.0.js";

/**
 * Describes an element, as in `h("button.play", { click }, "Play")`, or a component.
 * A function is a listener. Give `key` to the items of a list that can change its order.
 */
export function h(tag, attributes = {}, ...children) {
  if (typeof tag !== "string") return createElement(tag, attributes, ...children);
  const [name, ...classes] = tag.split(".");
  const properties = { class: classes.join(" ") || null };
  for (const [key, value] of Object.entries(attributes)) {
    const isListener = typeof value === "function" && key !== "ref";
    properties[isListener ? `on${key}` : key] = value;
  }
  return createElement(name, properties, ...children);
}
