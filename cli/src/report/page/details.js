// All that is known of the selected scope.

(() => {
  const MAX_ROWS = 200;

  // A heading and a table, or nothing if there is no row. A cell is a list of nodes, or one.
  function block(heading, items, cells) {
    if (items.length === 0) return [];
    const row = (item) => element("tr", "", ...cells(item).map((cell) => element("td", "", ...[cell].flat())));
    const more = items.length > MAX_ROWS ? [element("div", "quiet", `and ${grouped(items.length - MAX_ROWS)} more`)] : [];
    return [element("h3", "", heading), element("table", "", ...items.slice(0, MAX_ROWS).map(row)), ...more];
  }

  const quiet = (text) => (text ? [element("div", "quiet", text)] : []);
  const range = ({ min, median, max }) => (min === max ? grouped(min) : `${grouped(median)} (${grouped(min)} to ${grouped(max)})`);

  function figures({ row }) {
    const { duration, share_interval: interval } = row;
    return quiet([
      duration && `${range(duration)} cycles a visit.`,
      interval && `Share ${percent(interval[0])} to ${percent(interval[1])}, with 95% confidence.`,
      row.unfinished > 0 && `${counted(row.unfinished, "visit")} without an exit.`,
    ].filter(Boolean).join(" "));
  }

  function reasons({ row: { why } }) {
    if (!why) return [element("h3", "", "Why"), ...quiet(report.basis === "markers" ? "No detail: no wave that ran it was traced instruction by instruction." : "No detail.")];
    const { parts, total } = whyParts(why);
    const stalls = Object.entries(why.stall).map(([name, amount]) => ({ name: "stall", text: `${name} stall`, amount }));
    const all = [...parts.filter((part) => part.name !== "stall"), ...stalls].filter((part) => part.amount > 0);
    all.sort((a, b) => b.amount - a.amount);
    return block(report.basis === "markers" ? "Why, in the waves traced in detail" : "Why", all, (it) => [[swatch(`var(--${it.name})`), it.text ?? it.name], grouped(it.amount), percent(it.amount / total)]);
  }

  function pointCells({ name, count, location, values, access }) {
    const facts = [
      values && `value ${range(values)}`,
      access && `lanes ${range(access.lanes)}`,
      access?.cache_lines && `cache lines ${range(access.cache_lines)}`,
      access?.bank_conflict_ways && `bank conflict ways ${range(access.bank_conflict_ways)}`,
    ];
    return [[name, ...quiet(facts.filter(Boolean).join(", ")), ...quiet(location)], `× ${grouped(count)}`];
  }

  function dispatchCells(part) {
    const { run, id, ordinal, measured_waves: waves } = state.kernel.facts.dispatches[part.dispatch];
    const name = element("span", "", `dispatch ${id ?? part.dispatch + 1}${ordinal > 0 ? ` + ${ordinal}` : ""}`);
    name.title = run;
    return [name, waves > 0 ? `${grouped(Math.round(part.total / waves))} a wave` : grouped(part.total)];
  }

  listeners.push(() => {
    const scope = state.selected;
    if (!scope) return;
    const { location, hottest = [], hottest_lines: lines = [], by_dispatch: parts } = scope.row;
    const hotCells = (hot) => [[hot.text, ...quiet(hot.location)], percent(hot.amount / Math.max(state.kernel.total, 1))];
    byId("details").replaceChildren(
      element("h2", "", swatch(css(scope.color)), pathText(scope)),
      ...quiet(location),
      ...figures(scope),
      ...reasons(scope),
      ...block("Points", scope.points, pointCells),
      ...block("Hottest lines", lines, (hot) => hotCells({ text: hot.location, amount: hot.amount })),
      ...block("Hottest instructions", hottest, hotCells),
      ...block(`By dispatch, in ${unit}`, parts.length > 1 ? parts : [], dispatchCells),
    );
  });
})();
