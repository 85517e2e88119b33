// Where to put the heads of pins, so that each can be seen and pressed.

const HEIGHT = 28; // pixels, with the gap between two heads
const POINT = [2, 2]; // half the size of the dot on the place itself
const STEMS = [22, 38, 54, 70, 86, 102, 118, 134, 150];
const TURNS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6]; // in twelfths of a circle from upright

// Short and upright stems are tried first.
const CHOICES = STEMS.flatMap((length) =>
  TURNS.map((turn) => {
    const angle = (turn / 6 - 0.5) * Math.PI;
    return { length, angle, offset: L.point(length * Math.cos(angle), length * Math.sin(angle)) };
  }),
);

/**
 * Returns a stem ({ length, angle, offset }) for each pin ({ point, width }). Where there is room, its head
 * is inside the `frame`, and covers no other head, no pin's point and none of the `obstacles`.
 */
export function spread(pins, frame, obstacles) {
  const taken = [...obstacles, ...pins.map(({ point }) => L.bounds(point.subtract(POINT), point.add(POINT)))];
  return pins.map(({ point, width }) => {
    const half = L.point(width, HEIGHT).divideBy(2);
    const headOf = ({ offset }) => L.bounds(point.add(offset).subtract(half), point.add(offset).add(half));
    const isFree = (head) =>
      (frame.contains(head) || !frame.contains(point)) && !taken.some((box) => box.overlaps(head));
    const stem = CHOICES.find((choice) => isFree(headOf(choice))) ?? CHOICES[0];
    taken.push(headOf(stem));
    return stem;
  });
}
