// Requests and sockets, with the token. It goes in headers, and never in an address.

const RETRY = 1000; // ms
const SILENCE = 3000; // ms after which a socket is given up

let token = localStorage.getItem("token") ?? "";

export function useToken(given) {
  localStorage.setItem("token", (token = given.trim()));
}

/** Throws an error with the server's own words, and its `status`. */
export async function request(path, { method = "GET", body, signal } = {}) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}` };
  const asking = fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal });
  const response = await asking.catch(() => Promise.reject(new Error("no link to the robot")));
  if (response.ok) return response;
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

export const read = async (path, options) => (await request(path, options)).json();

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
      onclose: ({ reason }) => this.#lose(reason),
      onmessage: ({ data }) => {
        this.#after(SILENCE, () => this.#lose(""));
        this.received(typeof data === "string" ? JSON.parse(data) : data);
      },
    });
    this.#after(SILENCE, () => this.#lose(""));
  }

  close() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    Object.assign(this.#socket, { onopen: null, onclose: null, onmessage: null }).close();
    this.#socket = null;
  }

  /** Nothing is kept for later. */
  send(message) {
    const open = this.#socket?.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify(message));
    return open;
  }

  #lose(reason) {
    this.close();
    this.lost?.(reason);
    this.#after(RETRY, () => this.open());
  }

  #after(delay, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delay);
  }
}
