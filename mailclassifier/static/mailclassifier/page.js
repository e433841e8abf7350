// What htmx's page swaps need to feel like one page: kept places, notices, dialogs and menus.
(() => {
  const root = document.getElementById("mc");
  const byId = (id) => document.getElementById(id);
  const NOTICE_MS = 20_000;
  const REFRESH_MS = 30_000;
  const places = new Map();
  let isRefresh = false;
  let awaited;
  let explaining = false;
  let noticeTimer;

  function showNotice(notice) {
    notice.hidden = false;
    byId("mc-spoken").textContent = notice.querySelector("p").textContent;
    clearInterval(noticeTimer);
    noticeTimer = setInterval(() => {
      if (!notice.matches(":hover, :focus-within")) notice.hidden = true;
    }, NOTICE_MS);
  }

  function showError(text) {
    const notice = byId("mc-notice");
    notice.querySelector("p").textContent = text;
    notice.querySelectorAll("form").forEach((form) => form.remove());
    notice.dataset.error = "";
    showNotice(notice);
  }

  const scrollers = () => [...root.querySelectorAll("[data-place]")].filter((box) => box.clientHeight);
  // Rows are taller beside an open message, so the list has a place for each layout.
  const nameOf = (box) => `${box.id} ${Boolean(byId("mc-pane"))}`;

  function arrive() {
    for (const box of scrollers()) {
      const kept = places.get(nameOf(box));
      if (kept?.place === box.dataset.place) box.scrollTop = kept.top;
      else box.querySelector(".mc-open")?.scrollIntoView({ block: "center" });
    }
    if (explaining && byId("mc-why")) byId("mc-why").open = true;
    const notice = byId("mc-notice");
    if ("new" in notice.dataset) showNotice(notice);
    delete notice.dataset.new;
    for (const next of notice.querySelectorAll("[data-here]")) {
      next.value = location.pathname + location.search;
    }
    const tab = root.querySelector(".mc-tabs [aria-current]");
    if (tab) byId("mc-tabs").scrollLeft = tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2;
    root.dispatchEvent(new CustomEvent("mc:page", { detail: { isRefresh } }));
  }

  root.classList.add("mc-js");
  addEventListener("DOMContentLoaded", arrive);
  document.addEventListener("htmx:historyRestore", arrive);
  document.addEventListener("htmx:beforeHistoryUpdate", ({ detail: { history } }) => {
    // An action comes back to the same page, and Back should not have to step through each.
    if (history.path === location.pathname + location.search) history.type = "replace";
  });
  root.addEventListener("mc:error", (event) => showError(event.detail));

  // The second half of a double click would land on whatever has taken the first one's place.
  let beganOnAction = false;
  root.addEventListener(
    "click",
    (event) => {
      const isAction = Boolean(event.target.closest("form[method=post] button"));
      if (event.detail === 1) beganOnAction = isAction;
      if (event.detail < 2 || !(isAction || beganOnAction)) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );

  root.addEventListener("htmx:beforeRequest", ({ detail }) => {
    // Polling elements are hidden, and their requests are nothing for the reader to wait for.
    if (detail.elt.matches("span[hidden]")) return;
    root.classList.add("mc-busy");
    awaited = detail.xhr;
    detail.xhr.addEventListener("loadend", () => {
      if (awaited !== detail.xhr) return;
      root.classList.remove("mc-busy");
      root.dispatchEvent(new Event("mc:idle"));
    });
  });
  root.addEventListener("htmx:beforeSwap", (event) => {
    isRefresh = event.detail.requestConfig.elt.id === "mc-refresh";
    if (isRefresh && !isResting()) return event.preventDefault();
    for (const box of scrollers()) {
      places.set(nameOf(box), { place: box.dataset.place, top: box.scrollTop });
    }
    explaining = byId("mc-why")?.open;
    byId("mc-question").close();
  });
  root.addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.id === "mc-page") arrive();
    if (target.id === "mc-question") target.showModal();
  });
  for (const name of ["htmx:responseError", "htmx:sendError"]) {
    root.addEventListener(name, ({ detail }) => {
      if (detail.elt.matches("span[hidden]")) return;
      byId("mc-question").close();
      showError(root.dataset.failed);
    });
  }

  root.addEventListener("click", (event) => {
    const { target } = event;
    for (const menu of root.querySelectorAll(".mc-menu[open]")) menu.open = menu.contains(target);
    byId(target.closest("[data-opens]")?.dataset.opens)?.showModal();
    if (target.closest("[data-dismiss]")) {
      event.preventDefault();
      byId("mc-notice").hidden = true;
    } else if (target.closest("dialog [data-cancel]")) {
      event.preventDefault();
      target.closest("dialog").close();
    }
  });

  // New mail and new tags appear by themselves, but never under the reader's hands.
  function isResting() {
    const inUse = `.mc-row :checked, dialog[open], .mc-menu[open], :active,
      :focus-visible:not(.mc-row a, .mc-main)`;
    return !document.hidden && !root.querySelector(inUse);
  }
  const refresh = () => isResting() && byId("mc-refresh")?.dispatchEvent(new Event("mc:refresh"));
  setInterval(refresh, REFRESH_MS);
  document.addEventListener("visibilitychange", refresh);
})();
