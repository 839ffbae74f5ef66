// The scope table: a tree, or a flat list once it is sorted or searched. Only the rows in view exist.

(() => {
  const ROW = 24;
  const table = byId("table");
  const [head, body] = table.children;
  const collapsed = new Set();
  let sortedBy = null;
  let rows = [];

  const isFlat = () => sortedBy !== null || state.search !== "";

  function nameCell(scope) {
    const hasChildren = !isFlat() && scope.children.size > 0;
    const twisty = element("span", "twisty", hasChildren ? (collapsed.has(scope) ? "▸" : "▾") : "");
    const cell = element("span", "", twisty, swatch(css(scope.color)), isFlat() ? pathText(scope) : scope.name);
    cell.style.paddingLeft = `${isFlat() ? 0 : Math.min(scope.depth, 16) * 14}px`;
    cell.title = pathText(scope);
    return cell;
  }

  function shareCell(scope) {
    const cell = element("span", "number share", percent(scope.row.share));
    cell.style.setProperty("--share", percent(scope.row.share));
    return cell;
  }

  function whyCell(scope) {
    if (!scope.row.why) return element("span", "quiet", "no detail");
    const { parts, total } = whyParts(scope.row.why);
    const meter = element("span", "meter", ...parts.map(({ name, amount }) => {
      const part = element("span");
      part.style.cssText = `width: ${(amount / total) * 100}%; background: var(--${name})`;
      return part;
    }));
    meter.title = parts.filter((part) => part.amount > 0).map((part) => `${percent(part.amount / total)} ${part.name}`).join(", ");
    return meter;
  }

  function sourceCell(scope) {
    const cell = element("span", "quiet", scope.row.location?.split("/").at(-1) ?? "");
    cell.title = scope.row.location ?? "";
    return cell;
  }

  function numeric(heading, value) {
    return { heading, value, cell: (scope) => element("span", "number", value(scope) === undefined ? "" : grouped(value(scope))) };
  }

  const durations = [
    numeric("Median", (scope) => scope.row.duration?.median),
    numeric("p99", (scope) => scope.row.duration?.p99),
  ];
  const columns = [
    { heading: "Scope", width: "minmax(150px, 2.2fr)", cell: nameCell },
    numeric("Count", (scope) => scope.row.count),
    numeric("Total", (scope) => scope.total),
    numeric("Self", (scope) => scope.own),
    { heading: "Share", width: "64px", value: (scope) => scope.total, cell: shareCell },
    ...(report.basis === "markers" ? durations : []),
    { heading: "Why", width: "minmax(70px, 1.2fr)", cell: whyCell },
    { heading: "Source", width: "minmax(125px, 1.4fr)", cell: sourceCell },
  ];

  function drawHead() {
    head.replaceChildren(...columns.map((column) => {
      const cell = element("span", column.value ? "number" : "", column.heading, column === sortedBy ? " ▾" : "");
      cell.role = "columnheader";
      cell.title = column.value ? "Sort all scopes by this" : "Show the tree";
      if (column === sortedBy) cell.ariaSort = "descending";
      cell.onclick = () => {
        sortedBy = column.value && column !== sortedBy ? column : null;
        table.scrollTop = 0;
        rebuild();
      };
      return cell;
    }));
  }

  function drawRows() {
    const first = Math.max(0, Math.floor(table.scrollTop / ROW) - 4);
    body.replaceChildren(...rows.slice(first, first + 28).map((scope, index) => {
      const row = element("div", "row", ...columns.map((column) => Object.assign(column.cell(scope), { role: "gridcell" })));
      Object.assign(row, { role: "row", ariaSelected: String(scope === state.selected), ariaLevel: String(scope.depth + 1) });
      row.style.top = `${(first + index) * ROW}px`;
      row.onclick = (event) => {
        if (event.target.className === "twisty") setCollapsed(scope, !collapsed.has(scope));
        choose({ selected: scope });
      };
      return row;
    }));
    if (rows.length === 0) body.append(element("div", "row quiet", "No scope matches."));
  }

  function rebuild() {
    rows = [];
    walk(state.kernel, (scope) => {
      if (matchesSearch(scope.name)) rows.push(scope);
      return collapsed.has(scope) && !isFlat() ? [] : [...scope.children.values()];
    });
    if (sortedBy) rows.sort((a, b) => (sortedBy.value(b) ?? -1) - (sortedBy.value(a) ?? -1));
    body.style.height = `${Math.max(rows.length, 1) * ROW}px`;
    // A number is never cut short, so its column is as wide as the largest.
    const widthOf = ({ width, value, heading }) => {
      if (width) return width;
      const largest = rows.reduce((most, scope) => Math.max(most, value(scope) ?? 0), 0);
      return `${Math.max(grouped(largest).length, heading.length + 2) + 1}ch`;
    };
    table.style.setProperty("--columns", columns.map(widthOf).join(" "));
    drawHead();
    drawRows();
  }

  function setCollapsed(scope, isCollapsed) {
    if (isCollapsed) collapsed.add(scope);
    else collapsed.delete(scope);
    rebuild();
  }

  table.addEventListener("scroll", drawRows);
  table.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -12, PageDown: 12 }[event.key];
    if (step && rows.length > 0) choose({ selected: rows[clamp(rows.indexOf(state.selected) + step, 0, rows.length - 1)] });
    else if (event.key === "ArrowLeft" || event.key === "ArrowRight") setCollapsed(state.selected, event.key === "ArrowLeft");
    else return;
    event.preventDefault();
  });
  byId("legend").append(...WHY_PARTS.flatMap((name) => [swatch(`var(--${name})`), name]));

  listeners.push((before) => {
    if (!state.kernel) return;
    const wasHidden = ancestry(state.selected.parent).filter((above) => collapsed.delete(above)).length > 0;
    if (wasHidden || state.kernel !== before.kernel || state.search !== before.search) rebuild();
    const top = Math.max(0, rows.indexOf(state.selected)) * ROW;
    table.scrollTop = clamp(table.scrollTop, top + 2 * ROW - table.clientHeight, top);
    drawRows();
  });
})();
