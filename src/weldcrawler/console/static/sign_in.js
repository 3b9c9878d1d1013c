// Takes the token from the link or from the form, and then shows the page.

import { $, capitalised, set, setText } from "./dom.js";
import { requestJson, useToken } from "./server.js";

/** Calls `start` with the answer from `path` of the API, once a token is accepted there. */
export function signIn(path, start) {
  async function tryToken(token) {
    if (token) useToken(token);
    const answer = await requestJson(path).catch((error) => {
      set("#sign-in", { hidden: false });
      setText("#token-error", token || error.status !== 401 ? capitalised(error.message) : "");
    });
    if (!answer) return;
    set("#sign-in", { hidden: true });
    if (!$("#page").hidden) return;
    set("#page", { hidden: false });
    start(answer);
  }

  function tryLink() {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    history.replaceState(null, "", location.pathname + location.search);
    tryToken(token);
  }

  $("#sign-in").onsubmit = (event) => {
    event.preventDefault();
    tryToken($("#token").value);
  };
  addEventListener("hashchange", tryLink);
  tryLink();
}
