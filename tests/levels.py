"""Random levels as people build them, high over a pit. Each is a chain of sections, so it has a known way.

A `Builder` stands at the middle of the last section's far edge, and faces along Y of its own `frame`.
"""

import math
from typing import NamedTuple

import numpy as np
from mathutils import Matrix, Vector

from support import box, mesh

_BOX_FACES = [(0, 1, 2, 3), (7, 6, 5, 4), (0, 4, 5, 1), (1, 5, 6, 2), (2, 6, 7, 3), (3, 7, 4, 0)]


class Scale(NamedTuple):
    """What a level is built for. Each pair is a least and a most."""

    yard: tuple[float, float]
    passage: tuple[float, float]
    headroom: tuple[float, float]
    run: tuple[float, float]
    slope: tuple[float, float]
    sections: tuple[str, ...]


_ALL = "stairs", "ramp", "bridge", "boardwalk", "door", "beam", "tower", "switchback", "pillars"
_ALL += "gallery", "turret", "planks"
PERSON = Scale((2.5, 5), (0.7, 1.6), (1.85, 2.2), (2, 5), (10, 38), _ALL)
CROWD = Scale((5, 7), (0.9, 2), (1.85, 2.2), (2, 4), (10, 35), _ALL)
CAR = Scale(
    (11, 16), (2.4, 4.5), (1.3, 2.5), (6, 12), (5, 16), ("ramp", "bridge", "boardwalk", "door", "beam")
)


class Level(NamedTuple):
    start: Matrix
    """The middle of the yard at one end."""
    goal: Vector
    length: float
    """The length of the known way."""
    lowest: float
    sections: list[str]


class Builder:
    def __init__(self, random, scale):
        self.random = random
        self.scale = scale
        self.frame = Matrix.Translation(random.uniform(-20, 20, 3))
        self.frame @= Matrix.Rotation(random.choice([0, random.uniform(0, math.tau)]), 4, "Z")
        self.length = 0
        self.lowest = self.frame.translation.z

    def pick(self, name):
        return self.random.uniform(*getattr(self.scale, name))

    def block(self, name, low, high):
        low, high = np.array([low, high], float)
        box(name, size=np.abs(high - low)).matrix_world = self.frame @ Matrix.Translation((low + high) / 2)

    def slab(self, name, corners, thick):
        """A sheet, or with a thickness a solid under that."""
        below = [(x, y, z - thick) for x, y, z in corners]
        made = mesh(name, [*corners, *below], _BOX_FACES) if thick else mesh(name, corners, [range(4)])
        made.matrix_world = self.frame.copy()

    def go(self, x, y, z=0, turn=0):
        self.frame = self.frame @ Matrix.Translation((x, y, z)) @ Matrix.Rotation(turn, 4, "Z")
        self.length += math.hypot(abs(x) + abs(y), z)
        self.lowest = min(self.lowest, self.frame.translation.z)

    def yard(self, turn):
        """A square of tiles with seams, which is left ahead, or to a side. Returns its middle."""
        side = self.pick("yard")
        count = int(self.random.integers(1, 5))
        seam = self.random.choice([0, 0.002, 0.01, 0.04]) / 2
        thick = self.random.choice([0, 0.05, 0.2, 1])
        for x in np.arange(count) * side / count - side / 2:
            for y in np.arange(count) * side / count:
                left, right, near, far = x + seam, x + side / count - seam, y + seam, y + side / count - seam
                self.slab("Tile", [(left, near, 0), (right, near, 0), (right, far, 0), (left, far, 0)], thick)
        self.go(0, side / 2)
        middle = self.frame.copy()
        self.go(0, 0, turn=turn)
        self.go(self.random.uniform(-0.1, 0.1) * side, side / 2)
        return middle

    def stairs(self, sign=None, wide=None, count=None):
        """Solid, or of open treads, and half of the time under a beam."""
        sign = sign or self.random.choice([-1, 1])
        half = (wide or self.pick("passage")) / 2
        count = count or int(self.random.integers(3, 11))
        rise, going = self.random.uniform((0.12, 0.24), (0.25, 0.4))
        thick, gap = (0.05, self.random.uniform(-0.03, 0.03)) if self.random.integers(2) else (1, 0)
        for step in range(count):
            top = sign * rise * (step + (sign > 0))
            self.block("Tread", (-half, going * step, top - thick), (half, going * (step + 1) - gap, top))
        if self.random.integers(2):
            # The head is under the beam until the heel has passed it, and by then the toes are further up.
            step = int(self.random.integers(count))
            highest = max(sign * rise * (n + (sign > 0)) for n in (step - 3, step + 3))
            bottom = highest + self.pick("headroom")
            self.block("Beam", (-half, going * step, bottom), (half, going * step + 0.2, bottom + 0.2))
        self.go(0, going * count, sign * rise * count)

    def ramp(self):
        half = self.pick("passage") / 2
        run = self.pick("run")
        rise = run * math.tan(math.radians(self.pick("slope"))) * self.random.choice([-1, 1])
        corners = [(-half, 0, 0), (half, 0, 0), (half, run, rise), (-half, run, rise)]
        self.slab("Ramp", corners, self.random.choice([0, 0.2]))
        self.go(0, run, rise)

    def bridge(self):
        """With rails or none. One for a person may be a plank that is narrower than he is."""
        has_rails = self.random.integers(2)
        half = self.pick("passage") / (
            2 if has_rails or self.scale is not PERSON else self.random.choice([2, 6])
        )
        run = self.pick("run")
        self.block("Bridge", (-half, -0.2, -0.15), (half, run + 0.2, 0.03))
        for side in (-1, 1) if has_rails else ():
            self.block("Rail", (side * half, 0, 0.9), (side * (half + 0.05), run, 1))
        self.go(0, run)

    def boardwalk(self):
        half = self.pick("passage") / 2
        plank, gap = self.random.uniform((0.12, 0.01), (0.4, 0.15))
        count = math.ceil(self.pick("run") / (plank + gap))
        for y in np.arange(count) * (plank + gap):
            self.block("Plank", (-half, y, -0.04), (half, y + plank, 0))
        self.go(0, count * (plank + gap))

    def _hall(self):
        """A floor across which something is built. Returns half of its width, and its length."""
        half, run = self.pick("yard") / 2, self.scale.yard[1] + self.pick("run")
        self.block("Hall", (-half, 0, -0.2), (half, run, 0))
        return half, run

    def door(self):
        half, run = self._hall()
        wide, thick = self.pick("passage"), self.random.choice([0.02, 0.2, 0.6])
        x = self.random.uniform(-1, 1) * (half - wide) / 2
        top = self.pick("headroom")
        self.block("Wall", (-half - 1, run / 2, 0), (x - wide / 2, run / 2 + thick, 3))
        self.block("Wall", (x + wide / 2, run / 2, 0), (half + 1, run / 2 + thick, 3))
        self.block("Lintel", (x - wide / 2, run / 2, top), (x + wide / 2, run / 2 + thick, 3))
        self.go(0, run)

    def beam(self):
        """One that is high enough on one side of the hall, and too low on the other."""
        half, run = self._hall()
        side = self.random.choice([-1, 1])
        split = side * (half - self.pick("passage"))
        high = self.pick("headroom")
        self.block("Beam", (split, run / 2, high), (side * (half + 1), run / 2 + 0.3, high + 0.2))
        self.block("Low Beam", (-side * (half + 1), run / 2, 0.8), (split, run / 2 + 0.3, 1))
        self.go(split, run / 2)
        self.go(-split, run / 2)

    def pillars(self):
        half, run = self._hall()
        for y in np.arange(1.2, run - 1.2, 1.5):
            x = self.random.uniform(-half, half)
            self.block("Pillar", (x - 0.2, y, 0), (x + 0.2, y + 0.4, self.random.choice([0.15, 0.6, 3])))
        self.go(0, run)

    def switchback(self):
        """Three flights side by side, the second of which doubles back, with a landing at each turn."""
        wide = self.pick("passage") + 0.2
        half = wide / 2
        self.block("Floor", (-half, 0, -0.2), (half, 4, 0))
        self.go(0, 4)
        for side in self.random.permutation([-1, 1]):
            self.stairs(1, wide, 5)
            self.block("Landing", (-side * half, 0, -0.2), (side * (wide + half + 0.1), wide, 0))
            self.go(side * (wide + 0.1), 0, turn=math.pi)
            self.length += wide
        self.stairs(1, wide, 5)
        self.block("Floor", (-half, 0, -0.2), (half, 4, 0))
        self.go(0, 4)

    def gallery(self):
        """A ledge, with stairs or a ramp that go down along its side."""
        wide, side = self.pick("passage"), self.random.choice([-1, 1])
        self.block("Ledge", (-1, 0, -1), (1, 4, 0))
        self.block("Landing", (side, 0.5, -0.2), (side * (1 + wide), 2, 0))
        self.go(side * (1 + wide / 2), 2)
        if self.random.integers(2):
            self.stairs(-1, wide, 10)
        else:
            half = wide / 2
            self.slab("Ramp", [(-half, 0, 0), (half, 0, 0), (half, 5, -2), (-half, 5, -2)], 0.2)
            self.go(0, 5, -2)

    def planks(self):
        """Two that lie side by side with a slot between them, a little above a floor that leads nowhere."""
        plank, slot = self.random.uniform((0.3, 0.02), (0.5, 0.3))
        run = self.pick("run")
        for side in -1, 1:
            self.block("Plank", (side * slot / 2, 0, -0.04), (side * (slot / 2 + plank), run, 0))
        self.block("Ditch", (-1, 0, -0.7), (1, run, -0.5))
        self.go(0, run)

    def turret(self):
        self.tower(-1)

    def tower(self, sign=1):
        """Spiral stairs that go once round a post, up or down, and are left plumb with their entry."""
        post, wide = self.random.uniform((0.1, 1.0), (0.5, 1.6))
        count = int(self.random.integers(14, 21))
        rise = sign * self.random.uniform(3.1, 3.5) / count
        side = self.random.choice([-1, 1])
        middle = post + wide / 2
        outer = post + wide
        self.block("Floor", (-wide / 2, 0, -0.1), (wide / 2, outer + 0.5, 0))
        self.go(0, outer + 0.5)

        def at(radius, step, z):
            angle = step * math.tau / count
            return side * (radius * math.cos(angle) - middle), radius * math.sin(angle), z

        for step in range(count):
            corners = (post, step), (outer, step), (outer, step + 1.1), (post, step + 1.1)
            self.slab("Tread", [at(*corner, (step + 1) * rise) for corner in corners], 0.05)
        reach = post * 0.7
        self.block("Post", (-side * middle - reach, -reach, 0), (-side * middle + reach, reach, count * rise))
        self.go(0, 0, count * rise)
        self.length += math.tau * outer
        self.block("Floor", (-wide / 2, 0, -0.05), (wide / 2, outer + 0.5, 0))
        self.go(0, outer + 0.5)


def build(random, scale, count=3):
    """Returns a level of some sections with a yard before and after each. It never turns back on itself."""
    builder = Builder(random, scale)
    start = builder.yard(0)
    sections = [str(name) for name in random.choice(scale.sections, count)]
    heading = 0
    for name in sections:
        getattr(builder, name)()
        turn = int(random.choice([0, -heading or random.choice([-1, 1])]))
        heading += turn
        goal = builder.yard(turn * math.pi / 2)
    if random.integers(2):  # What was built to be climbed has to be walked down too.
        start, goal = goal, start
    return Level(start, goal.translation, builder.length, builder.lowest, sections)
