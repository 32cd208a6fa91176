// Asking the server, and saying so when it does not answer.
import { address } from "./address.js";

const PATIENCE_S = 30;
const NOTICE_S = 8;
const NO_ANSWER = "Songpost does not answer. Is it running?";
const NO_LOGIN = "Songpost did not accept the password. Reload the page, and enter it again.";
const FROM_A_PROXY = [502, 503, 504];

/** Its message is for the user. `status` is 0 if no answer came. */
export class ServerError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function refusal(response) {
  if (response.status === 401) return new ServerError(NO_LOGIN, 401);
  const { error } = await response.json().catch(() => ({}));
  if (!error && FROM_A_PROXY.includes(response.status)) return new ServerError(NO_ANSWER, 0);
  return new ServerError(error ?? `Songpost refused the request (${response.status}).`, response.status);
}

/** A good response, or else a `ServerError`. */
export async function request(path, options) {
  const url = new URL(path, location.origin + location.pathname); // without a password in it
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_S * 1000), ...options }).catch(() => null);
  if (!response) throw new ServerError(NO_ANSWER, 0);
  if (!response.ok) throw await refusal(response);
  return response;
}

export async function api(path, parameters, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await request(address(path, parameters), body && post);
  return response.json().catch(() => Promise.reject(new ServerError(NO_ANSWER, 0)));
}

let noticeTimer;
export function notice(text) {
  const bar = document.querySelector("#notice");
  bar.textContent = text;
  bar.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (bar.hidden = true), NOTICE_S * 1000);
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

/** Calls `work` again and again, never two at once, until the page is left. */
export async function every(seconds, signal, work) {
  while (!signal.aborted) {
    if (!document.hidden) await work().catch((error) => signal.aborted || notice(`${error.message} This page may be out of date.`));
    await pause(seconds);
  }
}

const waiting = [];
export const isSaving = () => waiting.length > 0;

/**
 * Runs a change after those that were asked for before it. It asks the server first, and only then
 * alters the page. If it fails, those behind it are dropped: they were asked for on its strength.
 */
export async function inTurn(change, whenFailed = (error) => notice(`Not saved: ${error.message}`)) {
  waiting.push({ change, whenFailed });
  if (waiting.length > 1) return;
  while (waiting.length) {
    try {
      await waiting[0].change();
      waiting.shift();
    } catch (error) {
      const [failed] = waiting.splice(0);
      failed.whenFailed(error);
    }
  }
}
