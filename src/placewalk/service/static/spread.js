const GAP = 27; // pixels between the centres of two heads
const TURNS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6];

/**
 * For pins at these points, the stem of each as { length, angle, x, y }: upright and short if there is room,
 * and else leaning or longer, so that no head hides another head or one of the `taken` points.
 */
export function spread(points, taken) {
  const heads = [...taken];
  return points.map((point) => {
    for (let length = 22; ; length += 16) {
      for (const turn of TURNS) {
        const angle = (turn / 6 - 0.5) * Math.PI;
        const [x, y] = [length * Math.cos(angle), length * Math.sin(angle)];
        const head = point.add([x, y]);
        if (heads.some((other) => other.distanceTo(head) < GAP)) continue;
        heads.push(head);
        return { length, angle, x, y };
      }
    }
  });
}
