// What each key does.

/** @param {Page} page @param {KeyboardEvent} event @returns {boolean} whether the key was used */
function useKey(page, { key, target, shiftKey }) {
  const { flame } = page;
  if (target instanceof HTMLSelectElement) return false;
  if (key === "Escape") {
    if (target !== page.query && flame.zoomed.parent) page.zoom(flame.view.root);
    else {
      page.query.value = "";
      page.search();
    }
    page.scroller.focus();
    return true;
  }
  if (target === page.query) {
    if (key === "Enter") page.nextMatch(1);
    return key === "Enter";
  }
  const box = page.selected ?? flame.zoomed, row = flame.rows[box.depth] ?? [];
  switch (key.toLowerCase()) {
    case "/": page.query.focus(); page.query.select(); break;
    case "n": page.nextMatch(shiftKey ? -1 : 1); break;
    case "r": element("reverse", HTMLElement).click(); break;
    case "t": element("theme", HTMLElement).click(); break;
    case "b": document.getElementById("swap")?.click(); break;
    case "arrowup": page.move(box.parent); break;
    case "arrowleft": page.move(row[row.indexOf(box) - 1]); break;
    case "arrowright": page.move(row[row.indexOf(box) + 1]); break;
    case "arrowdown":
      page.move(flame.rows[box.depth + 1]?.filter((c) => c.parent === box).sort((a, b) => b.weight - a.weight)[0]);
      break;
    case "enter":
      if (target !== page.scroller) return false;
      page.zoom(box);
      break;
    default: return false;
  }
  return true;
}
