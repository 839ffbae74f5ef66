// The timeline: a lane for each wave slot or host thread. A frame costs time for each pixel in view, not for each slice.

const timeline = (() => {
  const RULER = 22;
  const GUTTER = 158;
  const surface = new Surface(byId("timeline"), draw);
  const strip = document.createElement("canvas");
  let slices = null;
  // The lanes on show, each with its top.
  let shown = [];
  let [from, to] = [0, 1];
  // Kept from frame to frame, until the group or the selection changes.
  let labelStyles = null;
  let marked;
  let measured = null;
  let pointerX = null;

  const isCompact = () => byId("compact").checked;
  const rowHeight = () => (isCompact() ? 3 : 16);
  const plotWidth = () => Math.max(surface.width - GUTTER, 1);
  const timeAt = (x) => from + ((x - GUTTER) / plotWidth()) * (to - from);
  const xOf = (time) => GUTTER + ((time - from) / (to - from)) * plotWidth();

  function durationText(time) {
    const { is_host, hertz } = slices.group;
    return is_host ? realTime(time) : `${grouped(Math.round(time))} cycles${hertz ? ` (${realTime((time / hertz) * 1e9)})` : ""}`;
  }

  function setView(start, span) {
    const whole = Math.max(slices.last - slices.first, 1);
    span = clamp(span, Math.min(16, whole), whole);
    from = clamp(start, slices.first, slices.first + whole - span);
    to = from + span;
    surface.redraw();
  }

  function zoom(factor, x = GUTTER + plotWidth() / 2) {
    const [time, whole] = [timeAt(x), Math.max(slices.last - slices.first, 1)];
    const span = clamp((to - from) * factor, Math.min(16, whole), whole);
    setView(time - ((time - from) * span) / (to - from), span);
  }

  function layOut() {
    const withMarkers = slices.lanes.filter((lane) => lane.rows.length > 1);
    const hasBoth = !slices.group.is_host && withMarkers.length > 0 && withMarkers.length < slices.lanes.length;
    byId("silent-label").hidden = !hasBoth;
    let top = 0;
    shown = (hasBoth && !byId("silent").checked ? withMarkers : slices.lanes).map((lane) => {
      const placed = { lane, top, height: lane.rows.length * rowHeight() + (isCompact() ? 1 : 5) };
      top += placed.height;
      return placed;
    });
    surface.setHeight(RULER + top + 6);
    surface.redraw();
  }

  function showGroup(index) {
    byId("group").value = index;
    slices = new Slices(index);
    marked = measured = labelStyles = undefined;
    surface.scroller.scrollTop = 0;
    layOut();
    setView(0, Infinity);
  }

  // For each label: whether it stands out, and its colour as a pixel.
  function styles() {
    const focus = state.selected?.parent && slices.labels.some((label) => label.scope === state.selected) && state.selected;
    const isInFocus = new Map();
    return slices.labels.map((label) => {
      isInFocus.set(label, !focus || label.scope === focus || Boolean(isInFocus.get(label.parent)));
      const isStrong = state.search ? matchesSearch(label.name) : isInFocus.get(label);
      const { color } = label;
      return { isStrong, pixel: ((isStrong ? 255 : 64) << 24) | ((color & 255) << 16) | (color & 0xff00) | (color >> 16) };
    });
  }

  // Paints one row into a line of pixels, and notes the slices that are wide enough for a name.
  function paintRow(row, line, wide) {
    const { start, end, label } = slices;
    const scale = line.length / (to - from);
    for (let place = slices.firstEndingAfter(row, from), free = 0; place < row.length && free < line.length; ) {
      const slice = row[place];
      if (start[slice] > to) break;
      const left = Math.max(Math.min(Math.round((start[slice] - from) * scale), line.length - 1), free);
      const right = Math.min(Math.round((end[slice] - from) * scale), line.length);
      const { pixel } = labelStyles[label[slice]];
      if (right - left > 1) {
        line.fill(pixel, left, right - left > 4 ? right - 1 : right);
        if (right - left > 22 && !isCompact()) wide.push({ slice, left, right });
        free = right;
        place++;
      } else {
        // A pixel is pale unless the slice covers its left edge, so that a dense row still shows how full it is.
        const isCovered = start[slice] <= from + left / scale || slices.labels[label[slice]].isPoint;
        line[left] = isCovered ? pixel : (pixel & 0xffffff) | ((pixel >>> 25) << 24);
        free = left + 1;
        place = slices.firstEndingAfter(row, from + free / scale, place + 1);
      }
    }
  }

  function drawRuler(context, colors) {
    const rough = ((to - from) / plotWidth()) * 110;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(1, [1, 2, 5, 10].find((factor) => factor * power >= rough) * power);
    context.fillStyle = colors.card;
    context.fillRect(0, 0, surface.width, RULER - 2);
    context.fillStyle = colors.quiet;
    context.fillText(slices.group.is_host ? "nanoseconds" : "cycles", 0, RULER / 2 - 1);
    for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
      context.fillRect(Math.round(xOf(time)), 3, 1, RULER - 5);
      const [text, x] = [grouped(time), xOf(time) + 5];
      if (x + context.measureText(text).width <= surface.width) context.fillText(text, x, RULER / 2 - 1);
    }
  }

  function drawMarks(context, colors, scrolled) {
    const placed = marked !== undefined && shown.find(({ lane }) => lane === slices.laneOf(marked));
    if (placed && slices.end[marked] >= from && slices.start[marked] <= to) {
      const [left, right] = [slices.start[marked], slices.end[marked]].map((time) => xOf(clamp(time, from, to)));
      const y = RULER + placed.top + slices.labels[slices.label[marked]].depth * rowHeight() - scrolled;
      context.strokeStyle = colors.text;
      context.lineWidth = 2;
      context.strokeRect(left, y, Math.max(right - left - 1, 1), rowHeight() - 1);
    }
    if (measured) {
      const [left, right] = measured.map((time) => xOf(clamp(time, from, to))).sort((a, b) => a - b);
      const text = durationText(Math.abs(measured[1] - measured[0]));
      const width = context.measureText(text).width + 12;
      const x = clamp((left + right - width) / 2, GUTTER, surface.width - width);
      context.fillStyle = colors.accent;
      context.fillRect(x, RULER, width, 20);
      context.globalAlpha = 0.2;
      context.fillRect(left, 0, right - left, surface.height);
      context.globalAlpha = 1;
      context.fillStyle = colors.card;
      context.fillText(text, x + 6, RULER + 10);
    }
  }

  function draw(context, scrolled) {
    const colors = Object.fromEntries(["card", "text", "quiet", "accent"].map((name) => [name, themeColor(name)]));
    const [height, rows] = [rowHeight(), []];
    labelStyles ??= styles();
    let nextName = -Infinity;
    context.fillStyle = colors.quiet;
    for (const { lane, top, height: laneHeight } of shown) {
      if (top > scrolled + surface.height) break;
      const [y, isNamed] = [RULER + top - scrolled, top >= nextName];
      if (isNamed) nextName = top + 15;
      if (y + laneHeight < RULER) continue;
      if (isNamed) surface.label(lane.name, 0, y + 7, GUTTER - 6);
      lane.rows.forEach((row, depth) => {
        const rowY = y + depth * height;
        if (rowY + height > RULER && rowY < surface.height) rows.push({ row, y: rowY, wide: [] });
      });
    }

    const image = new ImageData(plotWidth(), Math.max(rows.length, 1));
    const pixels = new Uint32Array(image.data.buffer);
    rows.forEach(({ row, wide }, index) => paintRow(row, pixels.subarray(index * image.width, (index + 1) * image.width), wide));
    Object.assign(strip, { width: image.width, height: image.height }).getContext("2d").putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    rows.forEach(({ y, wide }, index) => {
      context.drawImage(strip, 0, index, image.width, 1, GUTTER, y, image.width, isCompact() ? height : height - 1);
      for (const { slice, left, right } of wide) {
        const name = slices.labels[slices.label[slice]].name;
        context.fillStyle = labelStyles[slices.label[slice]].isStrong ? INK : colors.quiet;
        surface.label(slices.unfinished[slice] ? `${name} (unfinished)` : name, GUTTER + left + 3, y + height / 2, right - left - 6);
      }
    });
    drawRuler(context, colors);
    drawMarks(context, colors, scrolled);
  }

  function sliceUnder({ offsetX: x, offsetY }) {
    const y = offsetY - RULER + surface.scroller.scrollTop;
    const placed = x >= GUTTER && offsetY >= RULER && shown.findLast(({ top }) => top <= y);
    const row = placed && placed.lane.rows[Math.floor((y - placed.top) / rowHeight())];
    return row ? slices.sliceAt(row, timeAt(x), (3 * (to - from)) / plotWidth()) : undefined;
  }

  function tipFor(slice) {
    if (slice === undefined) return null;
    const label = slices.labels[slices.label[slice]];
    const median = label.parent && label.scope?.row.duration?.median;
    return [
      pathText(label),
      !label.isPoint && `${durationText(slices.end[slice] - slices.start[slice])}${median ? `; the median is ${grouped(median)}` : ""}`,
      slices.unfinished[slice] && "Its end is not in the capture.",
      label.valueName && `${label.valueName}: ${grouped(slices.value[slice])}`,
      `${slices.trackName(slice)}, at ${grouped(slices.start[slice])}`,
    ];
  }

  function goTo(slice) {
    const duration = Math.max(slices.end[slice] - slices.start[slice], 8);
    const place = () => shown.find(({ lane }) => lane === slices.laneOf(slice));
    if (!place()) byId("silent").click();
    marked = slice;
    surface.scroller.scrollTop = place().top + slices.labels[slices.label[slice]].depth * rowHeight() - surface.height / 3;
    setView(slices.start[slice] - duration, 3 * duration);
  }

  function listen() {
    const { canvas, scroller } = surface;
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      const measures = event.shiftKey || event.offsetY < RULER;
      drag = { x: event.offsetX, y: event.clientY, from, scrolled: scroller.scrollTop, measures, hasMoved: false };
    });
    canvas.addEventListener("pointermove", (event) => {
      pointerX = Math.max(event.offsetX, GUTTER);
      showTip(event, drag ? null : tipFor(sliceUnder(event)));
      if (!drag || !(drag.hasMoved ||= Math.hypot(event.offsetX - drag.x, event.clientY - drag.y) > 3)) return;
      if (drag.measures) {
        measured = [drag.x, event.offsetX].map((x) => clamp(timeAt(x), from, to));
        surface.redraw();
      } else {
        scroller.scrollTop = drag.scrolled + drag.y - event.clientY;
        setView(drag.from + timeAt(drag.x) - timeAt(event.offsetX), to - from);
      }
    });
    canvas.addEventListener("pointerup", (event) => {
      if (drag && !drag.hasMoved) {
        [marked, measured] = [sliceUnder(event), null];
        const scope = ancestry(slices.labels[slices.label[marked]]).findLast((label) => label.scope)?.scope;
        const top = scroller.getBoundingClientRect().top;
        choose({ selected: scope ?? state.kernel });
        // The views above can change their height, and the timeline must stay under the pointer.
        scrollBy(0, scroller.getBoundingClientRect().top - top);
      }
      drag = null;
    });
    canvas.addEventListener("pointercancel", () => (drag = null));
    canvas.addEventListener("pointerleave", () => (pointerX = null));
    canvas.addEventListener("dblclick", () => marked !== undefined && goTo(marked));
    canvas.addEventListener("wheel", (event) => {
      const sideways = event.shiftKey ? event.deltaX + event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
      if (event.ctrlKey || event.metaKey) zoom(Math.exp(clamp(event.deltaY, -50, 50) / 100), Math.max(event.offsetX, GUTTER));
      else if (sideways) setView(timeAt(GUTTER + sideways), to - from);
      else return;
      event.preventDefault();
    }, { passive: false });
    document.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, [type=search]")) return;
      const key = event.key.toLowerCase();
      if (key === "w" || key === "s") zoom(key === "w" ? 1 / 1.5 : 1.5, pointerX ?? undefined);
      if (key === "a" || key === "d") setView(from + (to - from) * (key === "a" ? -0.15 : 0.15), to - from);
    });
    byId("group").onchange = () => showGroup(Number(byId("group").value));
    byId("compact").onchange = byId("silent").onchange = layOut;
    byId("zoom-in").onclick = () => zoom(0.5);
    byId("zoom-out").onclick = () => zoom(2);
    byId("fit").onclick = () => setView(0, Infinity);
    byId("slowest").onclick = () => {
      const slice = slices.longestVisit(state.selected);
      if (slice !== undefined) goTo(slice);
    };
  }

  byId("timeline-section").hidden = data.groups.length === 0;
  if (data.groups.length === 0) return null;
  byId("group").append(...data.groups.map((group, index) => new Option(group.name, index)));
  listen();
  listeners.push((before) => {
    const hasKernel = (group) => !group.is_host && group.labels.some(([name, parent]) => parent === null && name === state.kernel?.name);
    if (!slices || (state.kernel !== before.kernel && !hasKernel(slices.group))) showGroup(Math.max(data.groups.findIndex(hasKernel), 0));
    byId("slowest").disabled = !state.selected || !slices.labels.some((label) => label.scope === state.selected);
    labelStyles = null;
    surface.redraw();
  });
  return { surface, view: () => ({ from, to, slices: slices.count }) };
})();
