// Sorting, choosing, paging, downloads, and figures that are drawn as they come into view.

const PAGE_ROWS = 25;
const FIGURE_PX = 380;
const PLOT_OPTIONS = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d"],
  toImageButtonOptions: { format: "svg" },
};

const data = JSON.parse(document.getElementById("data").textContent);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const collator = new Intl.Collator("en", { numeric: true });

/** Let a table's headings sort `rows` in place, empty cells last, and then call `show`. */
function sortable(table, rows, textOf, show) {
  const headings = all("thead th", table);
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const numeric = rows.every((row) => !Number.isNaN(Number(textOf(row, column))));
    const compare = numeric ? (a, b) => a - b : collator.compare;
    rows.sort((first, second) => {
      const [a, b] = [textOf(first, column), textOf(second, column)];
      return a && b ? sign * compare(a, b) : !a - !b;
    });
    show();
  }));
}

function setUpLeads(table) {
  const rows = all("tbody tr", table);
  const choose = (chosen) => {
    const place = Number(chosen.dataset.place);
    for (const row of rows) row.ariaCurrent = row === chosen;
    all("aside article").forEach((article, index) => { article.hidden = index !== place; });
    showModel(document.getElementById("viewer"), data.models[place]);
  };
  for (const row of rows) {
    row.addEventListener("click", () => choose(row));
    row.addEventListener("keydown", ({ key }) => key === "Enter" && choose(row));
  }
  sortable(table, rows, (row, column) => row.cells[column].dataset.value, () => table.tBodies[0].append(...rows));
  choose(rows[0]);
}

function setUpCandidates(section, { names, rows }) {
  const table = section.querySelector("table");
  const [search, hitsOnly] = all("input", section);
  const [previous, next] = all("[data-step]", section);
  const isHit = (row) => row[names.indexOf("hit")] === "yes";
  let matches, first;

  const showPage = (start) => {
    first = start;
    const page = matches.slice(first, first + PAGE_ROWS);
    table.tBodies[0].replaceChildren();
    for (const cells of page) {
      const row = table.tBodies[0].insertRow();
      row.classList.toggle("hit", isHit(cells));
      for (const text of cells) row.insertCell().textContent = text;
    }
    const range = page.length ? `${first + 1}–${first + page.length}` : "0";
    section.querySelector("output").value = `${range} of ${matches.length.toLocaleString("en")}`;
    previous.disabled = first === 0;
    next.disabled = first + PAGE_ROWS >= matches.length;
  };
  const filter = () => {
    const sought = search.value.trim().toLowerCase();
    const holds = (row) => row.some((text) => text.toLowerCase().includes(sought));
    matches = rows.filter((row) => (isHit(row) || !hitsOnly.checked) && holds(row));
    showPage(0);
  };
  for (const input of [search, hitsOnly]) input.addEventListener("input", filter);
  for (const button of [previous, next]) {
    button.addEventListener("click", () => showPage(first + PAGE_ROWS * button.dataset.step));
  }
  sortable(table, rows, (row, column) => row[column], filter);
  filter();
}

function setUpFigures(elements) {
  const waiting = new Set(elements);
  const draw = (element) => {
    if (!waiting.delete(element)) return;
    Plotly.newPlot(element, { ...data.figures[element.dataset.figure], config: PLOT_OPTIONS });
  };
  const observer = new IntersectionObserver((changes) => {
    for (const { isIntersecting, target } of changes) if (isIntersecting) draw(target);
  }, { rootMargin: "200px" });
  for (const element of elements) {
    const { layout } = data.figures[element.dataset.figure];
    element.style.height = `${layout.height ?? FIGURE_PX}px`;
    observer.observe(element);
  }
  addEventListener("beforeprint", () => elements.forEach(draw));
}

async function download(name) {
  const packed = Uint8Array.from(atob(data.files[name]), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const href = URL.createObjectURL(await new Response(stream).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

for (const button of all("[data-file]")) button.addEventListener("click", () => download(button.dataset.file));
setUpCandidates(document.getElementById("all"), data.candidates);
setUpFigures(all("[data-figure]"));
all("#leads").forEach(setUpLeads);
