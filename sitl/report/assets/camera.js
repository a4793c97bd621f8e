// A perspective camera that circles a point. Points are north, east, down.

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** The nose, the right wing and the belly. */
function axes(roll, pitch, yaw) {
  const [sr, sp, sy] = [roll, pitch, yaw].map(Math.sin), [cr, cp, cy] = [roll, pitch, yaw].map(Math.cos);
  return [
    [cp * cy, cp * sy, -sp],
    [sr * sp * cy - cr * sy, sr * sp * sy + cr * cy, sr * cp],
    [cr * sp * cy + sr * sy, cr * sp * sy - sr * cy, cr * cp],
  ];
}

class Camera {
  /** `radius` metres around `centre` fill the canvas. */
  constructor(centre, radius, yaw, pitch, width, height) {
    this.axes = axes(0, pitch, yaw);
    this.middle = [width / 2, height / 2];
    this.range = 3 * radius;
    this.focus = 1.5 * Math.min(width, 1.3 * height);
    this.eye = centre.map((value, k) => value - this.range * this.axes[0][k]);
    this.near = this.range / 50;
  }

  /** Depth, right and down, as the camera sees them. */
  view(point) {
    const relative = [point[0] - this.eye[0], point[1] - this.eye[1], point[2] - this.eye[2]];
    return [dot(relative, this.axes[0]), dot(relative, this.axes[1]), dot(relative, this.axes[2])];
  }

  pixel([depth, right, down]) {
    return [this.middle[0] + (this.focus * right) / depth, this.middle[1] + (this.focus * down) / depth];
  }

  /** Add a line to the context's path, without what is behind the camera. A null breaks it, unless it is `solid`. */
  trace(context, points, solid = false) {
    let before = null, drawing = false;
    const go = (seen) => {
      context[drawing ? "lineTo" : "moveTo"](...this.pixel(seen));
      drawing = true;
    };
    for (const point of points) {
      const seen = point && this.view(point);
      if (seen && before && seen[0] > this.near !== before[0] > this.near) {
        const share = (this.near - before[0]) / (seen[0] - before[0]);
        go(before.map((value, k) => value + share * (seen[k] - value)));
      }
      if (seen && seen[0] > this.near) go(seen);
      else drawing &&= solid;
      before = seen;
    }
  }
}
