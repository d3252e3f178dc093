// The cohort's table. Only a page of its rows is in the document at a time, but a print has them all.

const PAGE = 50;
const { scans, columns } = JSON.parse(byId("data").textContent);
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const FILTERS = {
  all: () => true,
  flagged: (scan) => scan.flags.length,
  failed: (scan) => scan.status !== "ok",
  reviewed: (scan) => scan.reviewed,
  unreviewed: (scan) => !scan.reviewed,
  done: (scan) => scan.done,
  waiting: (scan) => !scan.done && scan.status === "ok",
};
for (const scan of scans) {
  scan.text = [scan.scan, scan.subject, scan.eye, scan.visit, scan.reason, ...scan.flags].join(" ").toLowerCase();
  scan.flagCount = scan.status === "ok" ? scan.flags.length : Infinity;
}
let order = null;
let matching = scans;
let page = 0;

function rowOf(scan, withPicture) {
  const folder = `./${encodeURIComponent(scan.scan)}`;
  const link = (content, properties) => element("a", { href: `${folder}/report.html`, ...properties }, content);
  const flag = (text, kind = "") => element("span", { className: `flag ${kind}` }, text);
  const isOk = scan.status === "ok";
  const picture = isOk && withPicture ? link(element("img", { src: `${folder}/thumbnail.jpg`, alt: "", loading: "lazy" }), { tabIndex: -1 }) : "";
  const cells = [
    element("td", { className: "picture" }, picture),
    element("th", { scope: "row" }, isOk ? link(scan.scan) : scan.scan),
    ...[scan.subject, scan.eye?.toUpperCase(), scan.visit].map((text) => element("td", { className: "who" }, text ?? "")),
  ];
  if (!isOk) return element("tr", {}, ...cells, element("td", { colSpan: columns.length + 1 }, flag("failed", "failed"), " ", scan.reason));
  const marks = ["reviewed", "done"].filter((mark) => scan[mark]).map((mark) => flag(mark, "reviewed"));
  const numbers = columns.map(({ key, decimals }) => element("td", { className: "number" }, scan[key]?.toFixed(decimals) ?? "–"));
  return element("tr", {}, ...cells, element("td", {}, ...marks, ...scan.flags.map((text) => flag(text))), ...numbers);
}

function showPage() {
  const shown = matching.slice(page * PAGE, (page + 1) * PAGE);
  byId("rows").replaceChildren(...shown.map((scan) => rowOf(scan, true)));
  byId("count").value = shown.length ? `${page * PAGE + 1} to ${page * PAGE + shown.length} of ${matching.length}` : "No scan matches";
  [byId("earlier").disabled, byId("later").disabled] = [!page, (page + 1) * PAGE >= matching.length];
}

/** Empty cells come last either way. */
function inOrder(one, other) {
  const [first, second] = [one[order.key] ?? "", other[order.key] ?? ""];
  if (first === "" || second === "") return (first === "") - (second === "");
  return order.sign * (typeof first === "number" ? (first > second) - (first < second) : byName(first, second));
}

function update() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  matching = scans.filter((scan) => FILTERS[byId("filter").value](scan) && words.every((word) => scan.text.includes(word)));
  if (order) matching.sort(inOrder);
  page = 0;
  showPage();
}

const headings = [...document.querySelectorAll("th[data-key]")];
for (const heading of headings) {
  heading.onclick = () => {
    order = { key: heading.dataset.key, sign: order?.key === heading.dataset.key ? -order.sign : 1 };
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    update();
  };
}
byId("search").oninput = byId("filter").onchange = update;
byId("earlier").onclick = () => (page--, showPage());
byId("later").onclick = () => (page++, showPage());
addEventListener("beforeprint", () => {
  byId("rows").replaceChildren();
  for (const scan of matching) byId("rows").append(rowOf(scan, false));
});
addEventListener("afterprint", showPage);
update();
document.body.dataset.ready = "";
