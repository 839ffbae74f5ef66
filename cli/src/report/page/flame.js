// The flame graph of the chosen kernel, root on top. Width is total time; siblings are in the order in which they first ran.

const flame = (() => {
  const ROW = 22;
  const MIN_WIDTH = 0.5;
  const surface = new Surface(byId("flame"), draw);
  let zoomed = null;
  let boxes = [];

  function layOut() {
    const whole = (scope) => ({ scope, x: 0, width: surface.width });
    const scale = surface.width / Math.max(zoomed.total, 1);
    boxes = ancestry(zoomed).slice(0, -1).map(whole);
    walk(whole(zoomed), (box) => {
      boxes.push(box);
      const children = [];
      let x = box.x;
      for (const scope of box.scope.children.values()) {
        const width = scope.total * scale;
        // Scopes too narrow to see still show as a band, one for each pixel.
        if (width >= MIN_WIDTH || Math.floor(x + width) > Math.floor(x)) children.push({ scope, x, width: Math.max(width, 1) });
        x += width;
      }
      return children;
    });
  }

  function draw(context, top) {
    layOut();
    for (const { scope, x, width } of boxes) {
      const y = scope.depth * ROW - top;
      if (y < -ROW || y > surface.height) continue;
      const isFaded = scope.depth < zoomed.depth || !matchesSearch(scope.name);
      context.globalAlpha = isFaded ? 0.3 : 1;
      context.fillStyle = css(scope.color);
      context.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
      context.globalAlpha = 1;
      if (width > 24) {
        context.fillStyle = isFaded ? themeColor("quiet") : INK;
        surface.label(`${scope.name}  ${percent(scope.row.share)}`, x + 5, y + ROW / 2, width - 10);
      }
      if (scope === state.selected && scope.parent) {
        context.strokeStyle = themeColor("text");
        context.lineWidth = 2;
        context.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), ROW - 3);
      }
    }
  }

  function scopeUnder(event) {
    const [x, depth] = [event.offsetX, Math.floor((event.offsetY + surface.scroller.scrollTop) / ROW)];
    return boxes.find((box) => box.scope.depth === depth && x >= box.x && x < box.x + box.width)?.scope;
  }

  surface.canvas.addEventListener("pointermove", (event) => {
    const scope = scopeUnder(event);
    showTip(event, scope && [
      pathText(scope),
      `${grouped(scope.total)} ${unit}, ${percent(scope.row.share)} of the kernel`,
      `${grouped(scope.own)} of its own, count ${grouped(scope.row.count)}`,
      scope.row.location,
    ]);
  });
  surface.canvas.addEventListener("click", (event) => choose({ selected: scopeUnder(event) ?? state.kernel }));
  surface.canvas.addEventListener("dblclick", (event) => {
    zoomed = scopeUnder(event) ?? state.kernel;
    surface.redraw();
  });

  listeners.push((before) => {
    if (!state.kernel) return;
    if (state.kernel !== before.kernel) {
      let deepest = 0;
      walk(state.kernel, (scope) => {
        deepest = Math.max(deepest, scope.depth);
        return [...scope.children.values()];
      });
      surface.setHeight((deepest + 1) * ROW);
    }
    // The selection stays in view.
    if (!ancestry(state.selected).includes(zoomed)) zoomed = ancestry(zoomed).includes(state.selected) ? state.selected : state.kernel;
    surface.redraw();
  });
  return surface;
})();
