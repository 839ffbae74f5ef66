// The header, the remarks and the choice of kernel.

(() => {
  document.title = `${data.title} · sqtt-markers`;
  byId("title").textContent = data.title;
  byId("synthetic").hidden = !report.synthetic;
  byId("completeness").textContent = report.complete ? "Complete" : "Incomplete: the totals are partial";
  byId("completeness").classList.toggle("bad", !report.complete);

  const problems = report.problems.map((problem) => `${problem.file}: ${problem.message}`);
  const notes = [...report.notes];
  if (data.omitted_slices > 0) notes.push("The timeline ends early, at --max-slices. The flame graph and the table have everything.");
  const remarks = byId("remarks");
  const counts = [problems.length > 0 && counted(problems.length, "problem"), notes.length > 0 && counted(notes.length, "note")];
  remarks.hidden = !counts.some(Boolean);
  remarks.open = problems.length > 0 || report.scopes.length === 0 || data.omitted_slices > 0;
  remarks.classList.toggle("bad", problems.length > 0);
  remarks.firstElementChild.textContent = counts.filter(Boolean).join(", ");
  for (const text of [...problems, ...notes]) remarks.lastElementChild.append(element("li", "", text));

  const roots = [...kernels.values()];
  const chooser = byId("kernel");
  roots.forEach((root, index) => chooser.append(new Option(root.name.slice(0, 300), index)));
  chooser.onchange = () => choose({ selected: roots[chooser.value] });
  for (const id of ["kernel-bar", "flame-section", "scopes-and-details"]) byId(id).hidden = roots.length === 0;
  listeners.push(() => {
    if (!state.kernel) return;
    const { targets, dispatches, waves, measured_waves, detailed_waves, root } = state.kernel.facts;
    const hasMarkers = root.kind === "kernel" || state.kernel.children.size + state.kernel.points.length > 0;
    chooser.value = roots.indexOf(state.kernel);
    byId("kernel-facts").textContent = [
      roots.length > 1 && `one of ${grouped(roots.length)} kernels`,
      ...targets,
      dispatches.length > 0 && counted(dispatches.length, "dispatch", "dispatches"),
      waves > 0 && counted(waves, "wave"),
      report.basis === "markers" && `${hasMarkers ? grouped(measured_waves) : "none"} with markers`,
      detailed_waves > 0 && `${grouped(detailed_waves)} in detail`,
      `totals are ${unit}`,
    ].filter(Boolean).join(" · ");
  });

  const search = byId("search");
  search.oninput = () => choose({ search: search.value.toLowerCase() });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    } else if (event.key === "Escape") {
      search.value = "";
      choose({ search: "", selected: state.kernel });
    }
  });
  choose({ selected: roots[0] ?? null });
})();
