// Sorts and searches the report's tables, and draws its picture. Names come from the inspected
// program, so they only ever enter the page as text nodes.
"use strict";

function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

const search = document.getElementById("search");
const matches = (name) => name.toLowerCase().includes(search.value.trim().toLowerCase());

function applySearch() {
  const rows = [...document.querySelectorAll("tbody tr")];
  for (const row of rows) row.hidden = !matches(row.cells[0].textContent);
  for (const bar of document.querySelectorAll("#picture button")) {
    bar.classList.toggle("missed", !matches(bar.firstChild.textContent));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("found").value = search.value.trim() && `${shown} of ${rows.length} rows`;
}

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    header.addEventListener("click", () => {
      const first = column === 0 ? "ascending" : "descending";
      const second = column === 0 ? "descending" : "ascending";
      const order = header.getAttribute("aria-sort") === first ? second : first;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", order);
      const compare = (a, b) =>
        column === 0 ? a.textContent.localeCompare(b.textContent) : a.dataset.value - b.dataset.value;
      const sign = order === "ascending" ? 1 : -1;
      const rows = [...table.tBodies[0].rows];
      rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
      table.tBodies[0].append(...rows);
    });
  });
}

// Rows are [parent, label, blocks, bytes, bytes as text], each after its parent.
function buildTree(rows) {
  const nodes = [];
  for (const [parent, label, blocks, bytes, size] of rows) {
    const node = { parent: nodes[parent], label, blocks, bytes, size, children: [] };
    node.parent?.children.push(node);
    nodes.push(node);
  }
  nodes.forEach((node) => node.children.sort((a, b) => b.bytes - a.bytes));
  return nodes[0];
}

// A type has one colour wherever it is. Red is left to mean failure.
function hueOf(label) {
  let hash = 7;
  for (const letter of label) hash = (hash * 31 + letter.codePointAt(0)) % 1000003;
  return 35 + (hash % 12) * 22;
}

function drawPicture(top) {
  const rowHeight = 30;
  const narrowest = 0.002;
  const picture = document.getElementById("picture");
  const detail = document.getElementById("detail");
  const hint = detail.textContent;

  function describe(node) {
    const share = ((100 * node.bytes) / (top.bytes || 1)).toFixed(1);
    const blocks = node.blocks.toLocaleString("en") + (node.blocks === 1 ? " block" : " blocks");
    const who = node.blocks ? `${node.label}: ${blocks},` : `${node.label}:`;
    return `${who} ${node.size} kept alive, ${share}% of the heap`;
  }

  function place(node, left, width, depth, focus) {
    const box = element("button", node.label);
    box.append(element("small", ` ${node.size}`));
    box.classList.toggle("plain", node.blocks === 0);
    box.style.cssText = `left:${left * 100}%;width:${width * 100}%;top:${depth * rowHeight}px`;
    box.style.setProperty("--hue", hueOf(node.label));
    box.onmouseenter = box.onfocus = () => (detail.textContent = describe(node));
    box.onclick = () => zoom(node === focus ? (node.parent ?? node) : node);
    picture.append(box);
    let rows = depth + 1;
    for (const child of node.children) {
      const share = (width * child.bytes) / node.bytes;
      if (!(share >= narrowest)) break;
      rows = Math.max(rows, place(child, left, share, depth + 1, focus));
      left += share;
    }
    return rows;
  }

  function zoom(focus) {
    picture.replaceChildren();
    picture.style.height = `${place(focus, 0, 1, 0, focus) * rowHeight}px`;
    const trail = [];
    for (let node = focus; node; node = node.parent) {
      const step = element("button", node.label);
      step.onclick = () => zoom(node);
      trail.unshift(" \u203a ", step);
    }
    document.getElementById("trail").replaceChildren(...trail.slice(1));
    applySearch();
  }

  picture.onmouseleave = () => (detail.textContent = hint);
  zoom(top);
}

document.querySelectorAll("table").forEach(makeSortable);
const tree = document.getElementById("tree");
if (tree) {
  drawPicture(buildTree(JSON.parse(tree.textContent)));
  search.oninput = applySearch;
  document.getElementById("finder").hidden = false;
}
