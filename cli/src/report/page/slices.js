// One group of tracks in typed arrays, sorted into rows so that any time can be found by bisection.

class Slices {
  constructor(index) {
    this.group = data.groups[index];
    this.labels = [];
    for (const [name, parentIndex, isPoint, valueName] of this.group.labels) {
      const parent = this.labels[parentIndex] ?? null;
      const inReport = parent ? parent.scope?.children.get(name) : !this.group.is_host && kernels.get(name);
      const color = isPoint ? 0x6b7482 : parent || this.group.is_host ? colorOf(name) : NEUTRAL;
      const scope = (!isPoint && inReport) || null;
      this.labels.push({ name, parent, isPoint, valueName, color, scope, depth: parent ? parent.depth + 1 : 0 });
    }
    this.decode(atob(byId(`slices-${index}`).textContent));
  }

  decode(bytes) {
    let at = 0;
    const next = () => {
      let number = 0;
      // Times pass 32 bits, so this multiplies where it would shift.
      for (let scale = 1; ; scale *= 128) {
        const byte = bytes.charCodeAt(at++);
        number += (byte & 127) * scale;
        if (!(byte >= 128)) return number;
      }
    };
    const sizeOf = (tracks) => tracks.reduce((sum, [, count]) => sum + count, 0);
    this.count = this.group.lanes.reduce((sum, [, tracks]) => sum + sizeOf(tracks), 0);
    const [start, end] = [new Float64Array(this.count), new Float64Array(this.count)];
    const [label, value, order] = [0, 1, 2].map(() => new Uint32Array(this.count));
    const unfinished = new Uint8Array(this.count);
    const depths = Uint32Array.from(this.labels, (it) => it.depth);
    const hasValue = Uint8Array.from(this.labels, (it) => it.valueName !== null);
    let [slice, first, last] = [0, Infinity, 0];

    this.lanes = this.group.lanes.map(([name, tracks]) => {
      const [begin, sizes] = [slice, []];
      for (const [, count] of tracks) {
        for (let time = 0, stop = slice + count; slice < stop; slice++) {
          start[slice] = time += next();
          end[slice] = time + next();
          const word = next();
          label[slice] = word >>> 1;
          unfinished[slice] = word & 1;
          if (hasValue[word >>> 1]) value[slice] = next();
          const depth = depths[word >>> 1];
          sizes[depth] = (sizes[depth] ?? 0) + 1;
          first = Math.min(first, time);
          last = Math.max(last, end[slice]);
        }
      }
      // A row holds the slices of one depth, which never overlap.
      let offset = begin;
      const rows = Array.from(sizes, (size = 0) => order.subarray(offset, (offset += size)));
      const filled = new Uint32Array(rows.length);
      for (let index = begin; index < slice; index++) {
        const depth = depths[label[index]];
        rows[depth][filled[depth]++] = index;
      }
      return { name, tracks, begin, rows };
    });
    Object.assign(this, { start, end, label, value, unfinished, first: Math.min(first, last), last });
  }

  // The first place in a row, from `low` on, whose slice ends at `time` or later.
  firstEndingAfter(row, time, low = 0) {
    // What is sought is usually near, so the range doubles before it is halved.
    let high = low;
    for (let step = 1; high < row.length && this.end[row[high]] < time; step *= 2) {
      low = high + 1;
      high += step;
    }
    for (high = Math.min(high, row.length); low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.end[row[middle]] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  // The slice of a row at a time, or else the nearest within `slack`.
  sliceAt(row, time, slack) {
    const place = this.firstEndingAfter(row, time);
    const distance = (slice) => (slice === undefined ? Infinity : Math.max(this.start[slice] - time, time - this.end[slice], 0));
    const nearest = distance(row[place - 1]) < distance(row[place]) ? row[place - 1] : row[place];
    return distance(nearest) <= slack ? nearest : undefined;
  }

  laneOf(slice) {
    return this.lanes.findLast((lane) => lane.begin <= slice);
  }

  trackName(slice) {
    const lane = this.laneOf(slice);
    let end = lane.begin;
    return `${lane.name} ${lane.tracks.find(([, count]) => (end += count) > slice)[0]}`.trimEnd();
  }

  longestVisit(scope) {
    const wanted = this.labels.findIndex((label) => label.scope === scope);
    let [longest, duration] = [undefined, -1];
    for (let slice = 0; slice < this.count; slice++) {
      if (this.label[slice] === wanted && this.end[slice] - this.start[slice] > duration) {
        [longest, duration] = [slice, this.end[slice] - this.start[slice]];
      }
    }
    return longest;
  }
}
