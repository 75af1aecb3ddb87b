"use strict";
// Every number arrives as text and is set as text: nothing is computed here, or parsed as HTML.

const FIRST_ROWS = 10;
const MORE_ROWS = 100;
const SHORT_TEXT = 240;
const READOUTS = ["threshold", "coverage", "risk", "false_acceptance", "accepted", "wrong"];

function embedded(owner) {
  return JSON.parse(owner.querySelector("script[type='application/json']").textContent);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function setUpExplorer(root) {
  const questions = embedded(root);
  const figures = [...root.querySelectorAll("figure")];
  const [question, model] = root.querySelectorAll("select");
  const slider = root.querySelector("input");
  const curve = () => questions[question.selectedIndex][model.selectedIndex];
  const figure = () => figures[question.selectedIndex];

  function showStop() {
    const { stops, guaranteed } = curve();
    const stop = stops[slider.valueAsNumber];
    READOUTS.forEach((name, n) => (root.querySelector(`output[name=${name}]`).value = stop[n]));
    slider.setAttribute("aria-valuetext", stop[0]);
    const cursor = figure().querySelector(".cursor");
    cursor.setAttribute("cx", stop.at(-2));
    cursor.setAttribute("cy", stop.at(-1));
    let when = slider.valueAsNumber === guaranteed ? "guaranteed" : "other";
    if (guaranteed === null) when = "none";
    for (const note of root.querySelectorAll("[data-when]")) note.hidden = note.dataset.when !== when;
  }

  function showModel() {
    const { stops, guaranteed } = curve();
    slider.max = stops.length - 1;
    slider.value = guaranteed ?? 0;
    figure()
      .querySelectorAll(".series")
      .forEach((series, n) => series.classList.toggle("faded", n !== model.selectedIndex));
    showStop();
  }

  function showQuestion() {
    const curves = questions[question.selectedIndex];
    const chosen = model.value || curves.find((each) => each.guaranteed !== null)?.model;
    const names = curves.map((each) => each.model);
    model.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
    for (const each of figures) each.hidden = each !== figure();
    showModel();
  }

  question.addEventListener("change", showQuestion);
  model.addEventListener("change", showModel);
  slider.addEventListener("input", showStop);
  root.querySelector("button").addEventListener("click", () => {
    showModel();
    slider.focus(); // The button has just hidden itself.
  });
  root.querySelector(".panel").hidden = false;
  showQuestion();
  whenRestored(showQuestion);
}

// After Back, a browser may put its own values into the controls, and sends no event for that.
function whenRestored(show) {
  addEventListener("pageshow", () => setTimeout(show));
}

// A spreadsheet would run a cell that starts like a formula.
function csvCell(text) {
  const safe = /^'*\s*[-=+@\uff1d]|^[\t\r]/.test(text) ? `'${text}` : text;
  return `"${safe.replaceAll('"', '""')}"`;
}

function download(columns, rows) {
  const lines = [columns, ...rows.map((row) => columns.map((name) => row[name]))];
  const text = lines.map((cells) => cells.map(csvCell).join(",") + "\r\n").join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = "errors.csv";
  link.click();
}

function textCell(text) {
  if (text.length <= SHORT_TEXT) return element("td", "state", text);
  const start = `${[...text].slice(0, SHORT_TEXT).join("")}…`;
  const [shown, toggle] = [element("span", "", start), element("button", "link", "Show all")];
  toggle.type = "button";
  toggle.setAttribute("aria-expanded", "false");
  toggle.addEventListener("click", () => {
    const isWhole = toggle.getAttribute("aria-expanded") === "false";
    toggle.setAttribute("aria-expanded", isWhole);
    [shown.textContent, toggle.textContent] = isWhole ? [text, "Show less"] : [start, "Show all"];
  });
  return element("td", "state", shown, " ", toggle);
}

function setUpDecisions(root) {
  const { columns, rows: cells, states } = embedded(root);
  const lowered = states.map((state) => state.toLowerCase());
  const rows = cells.map((each) => {
    const row = Object.fromEntries(columns.map((name, n) => [name, each[n]]));
    const words = [lowered[row.text], each.filter((cell) => cell !== row.text).join("\n").toLowerCase()];
    return { ...row, text: states[row.text], words };
  });
  const [form, body, more] = ["form", "tbody", ".more"].map((each) => root.querySelector(each));
  const search = form.querySelector("[type=search]");
  const badges = new Map([...root.querySelectorAll("template")].map((t) => [t.dataset.model, t]));
  let limit = FIRST_ROWS;

  function tableRow(row) {
    const about = [badges.get(row.model).content.cloneNode(true)];
    if (row.kind !== "miss") about.push(" ", element("b", row.kind === "now right" ? "good" : "bad", row.kind));
    const where = [row.suite, row.condition !== "base" && row.condition, row.part, row.id, row.question];
    about.push(element("small", "", where.filter(Boolean).join(" · ")));
    const gold = [row.gold];
    if (row.label_in_doubt) gold.push(element("small", "badge", "label in doubt"));
    const answer = [element("b", "", `${row.answer} ${row.confidence}`.trim())];
    if (row.accepted) answer.push(" ", element("small", "badge bad", "accepted"));
    answer.push(element("small", "", row.next_likeliest));
    if (row.baseline_answer) answer.push(element("span", "before", `Before: ${row.baseline_answer}`));
    const made = element("tr", "", element("td", "about", ...about), textCell(row.text));
    made.append(element("td", "gold", ...gold), element("td", "answer", ...answer));
    made.tabIndex = -1;
    return made;
  }

  function matching() {
    const words = search.value.toLowerCase().split(/\s+/);
    const wanted = [...new FormData(form)].filter(([, value]) => value);
    return rows.filter(
      (row) =>
        wanted.every(([name, value]) => row[name] === value) &&
        words.every((word) => row.words.some((text) => text.includes(word))),
    );
  }

  function show() {
    const found = matching();
    body.replaceChildren(...found.slice(0, limit).map(tableRow));
    const [some, all] = [found, rows].map((each) => each.length.toLocaleString("en"));
    const part = found.length > limit ? `; the first ${limit} are shown` : "";
    root.querySelector("[role=status]").textContent = `${some} of ${all} rows match${part}.`;
    more.hidden = found.length <= limit;
  }

  function showFirst() {
    limit = FIRST_ROWS;
    show();
  }

  form.addEventListener("input", showFirst);
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => {
    const next = limit;
    limit += MORE_ROWS;
    show();
    body.rows[next].focus();
  });
  root.querySelector(".download").addEventListener("click", () => download(columns, matching()));
  for (const link of document.querySelectorAll("[data-filter]")) {
    link.addEventListener("click", () => {
      form.reset();
      for (const [name, value] of Object.entries(JSON.parse(link.dataset.filter))) {
        form.elements[name].value = value;
      }
      showFirst();
    });
  }
  show();
  whenRestored(show);
}

// A table that is too wide for the screen becomes a card for each row.
function fitTables() {
  for (const table of document.querySelectorAll(".scroll > table:not(.heatmap)")) {
    table.classList.remove("cards");
    if (table.offsetWidth <= table.parentElement.clientWidth + 1) continue;
    const headings = [...(table.tHead?.rows[table.tHead.rows.length - 1].cells ?? [])].reverse();
    for (const row of table.tBodies[0].rows) {
      [...row.cells].reverse().forEach((cell, n) => {
        if (cell.tagName === "TD" && cell.colSpan === 1) cell.dataset.heading = headings[n]?.textContent.trim() ?? "";
      });
    }
    table.classList.add("cards");
  }
}

fitTables();
addEventListener("resize", fitTables);
document.addEventListener("toggle", fitTables, true);

// Paper cannot be clicked open.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open], .screen-only)");
  const setOpen = (open) => closed.forEach((each) => (each.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});

document.querySelectorAll(".explorer").forEach(setUpExplorer);
document.querySelectorAll("#decisions").forEach(setUpDecisions);
