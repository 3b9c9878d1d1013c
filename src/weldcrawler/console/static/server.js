// Requests and sockets, with the token. It goes in headers, and never in an address.

import { element, pause } from "./dom.js";

export const RETRY_DELAY = 1000; // ms
const SOCKET_TIMEOUT = 3000; // ms of silence, after which a socket is given up

let token = localStorage.getItem("token") ?? "";

export function useToken(given) {
  token = given.trim();
  localStorage.setItem("token", token);
}

/** Calls the API. A refusal throws an error with the server's message and the HTTP `status`. */
export async function request(path, { method = "GET", body, signal } = {}) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}` };
  const pending = fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal });
  const response = await pending.catch(() => Promise.reject(new Error("no link to the server")));
  if (response.ok) return response;
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

/** A picture as an object URL, which the caller must revoke. Null if there is none. */
export async function requestPicture(path, isWanted = () => true) {
  while (isWanted()) {
    try {
      const response = await request(path);
      return response.status === 204 ? null : URL.createObjectURL(await response.blob());
    } catch (error) {
      if (!mayPass(error)) return null;
      await pause(RETRY_DELAY);
    }
  }
  return null;
}

/** Whether a request that failed with this error may succeed if it is sent again. */
export const mayPass = ({ status }) => ![400, 404, 413, 500].includes(status);

/** Saves the response to a POST as a file. */
export async function download(path, name) {
  const content = await (await request(path, { method: "POST" })).blob();
  // As bytes, so that no browser opens it as a part of this page, where the token is.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export const requestJson = async (path, options) => (await request(path, options)).json();

/** A socket that is opened again whenever it is lost, until `close`. */
export class Socket {
  #socket;
  #timer;

  constructor(name, handlers) {
    Object.assign(this, { name, ...handlers });
  }

  open() {
    this.close();
    const address = new URL(`api/${this.name}`, location.href.replace(/^http/, "ws"));
    this.#socket = Object.assign(new WebSocket(address, ["crawler", token]), {
      onopen: () => this.opened?.(),
      onclose: ({ reason }) => this.#reconnect(reason),
      onmessage: ({ data }) => {
        this.#after(SOCKET_TIMEOUT, () => this.#reconnect(""));
        this.received(typeof data === "string" ? JSON.parse(data) : data);
      },
    });
    this.#after(SOCKET_TIMEOUT, () => this.#reconnect(""));
  }

  close() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    Object.assign(this.#socket, { onopen: null, onclose: null, onmessage: null }).close();
    this.#socket = null;
  }

  /** Returns whether it was sent. Nothing is queued, since a late command would be unsafe. */
  send(message) {
    const open = this.#socket?.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify(message));
    return open;
  }

  #reconnect(reason) {
    this.close();
    this.lost?.(reason);
    this.#after(RETRY_DELAY, () => this.open());
  }

  #after(delay, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delay);
  }
}
