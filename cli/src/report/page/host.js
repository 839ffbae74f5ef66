// The host's ranges, with the kernels that each launched and their device scopes.

(() => {
  const MAX_ROWS = 3000;
  const TITLES = { further: "(further ranges)", outside: "(no range)", runtime: "(HIP's own kernels)", unknown: "(range not certain)" };
  if (!report.host) return;

  const some = (number, text = grouped) => (number > 0 ? text(number) : "");
  const rows = [];
  for (const range of report.host.ranges) {
    const depth = Math.max(range.path.length - 1, 0);
    const name = TITLES[range.origin] ?? `${range.path.at(-1)}${range.origin === "start" ? " (started)" : ""}`;
    const count = `${some(range.count)}${some(range.unclosed, (open) => ` (${grouped(open)} open)`)}`;
    rows.push({ depth, name, isRange: true, cells: [count, some(range.total_ns, realTime), "", "", "", ""] });
    for (const { name, launches, collected, dispatches, gpu_ns, scopes } of range.kernels) {
      const whole = scopes[0]?.path.length === 0 ? scopes[0].total : 0;
      const cells = [some(launches), "", launches > 0 ? grouped(collected) : "", some(dispatches), some(gpu_ns, realTime), some(whole)];
      rows.push({ depth: depth + 1, name, scope: kernels.get(name), cells });
      for (const { path, count, total } of scopes.filter((scope) => scope.path.length > 0)) {
        const cells = [grouped(count), "", "", "", "", grouped(total)];
        rows.push({ depth: depth + 1 + path.length, name: path.at(-1), scope: scopeAt(name, path), cells });
      }
    }
  }

  const headings = ["Range, kernel, scope", "Count", "Host time", "Collected", "Dispatches", "GPU time", unit === "cycles" ? "Cycles" : "Samples"];
  const table = element("table", "", element("tr", "head", ...headings.map((heading) => element("th", "", heading))));
  for (const { depth, name, isRange, scope, cells } of rows.slice(0, MAX_ROWS)) {
    const first = element("td", isRange ? "range" : "", ...(scope ? [swatch(css(scope.color))] : []), name);
    first.style.paddingLeft = `${Math.min(depth, 16) * 14}px`;
    first.title = name;
    const row = table.appendChild(element("tr", scope ? "linked" : "", first, ...cells.map((cell) => element("td", "", cell))));
    if (scope) row.onclick = () => choose({ selected: scope });
  }
  byId("host").append(table);
  if (rows.length > MAX_ROWS) byId("host").append(`and ${grouped(rows.length - MAX_ROWS)} more rows, which the JSON report lists`);
  byId("host-section").hidden = false;
})();
