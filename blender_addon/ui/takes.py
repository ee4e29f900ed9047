"""A take: what the keys drove, frame by frame, and where that has brought the object."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from .. import simulation
from ..motion.core.actor import Actor
from ..motion.core.state import SimState
from ..motion.core.track import Track
from ..motion.grid import moves
from ..motion.numeric.quaternions import scale_shear, to_matrix
from ..motion.numeric.spline import Spline
from ..motion.numeric.vectors import Array, affine
from ..motion.run.runner import Runner
from ..motion.tolerances import INSTANT
from ..motion.walker.law import TICK, Crowd
from ..preparation import prepare
from ..scene.read.reader import Reader
from ..scene.transaction import Transaction
from ..scene.write.inputs import key_inputs


class Take:
    """Keys are the letters R, L, U and D, and J for a jump."""

    hint = "WASD or Arrows: Drive"

    def __init__(self, obj: Any, scene: Any) -> None:
        self._arena, _ = prepare(simulation.index_scene(scene), [obj.name_full], Reader())
        self._actor: Actor[Any] = self._arena.actors[obj.name_full]
        self.frame: int = obj.playbake.frame_start
        Runner(self._arena, ()).run()
        self._matrix, _ = self._arena.poses.before(obj.name_full, self._actor.start)

    def advance(self, held: Collection[str]) -> None:
        """Goes on by one frame, with some keys held."""
        raise NotImplementedError

    def _track(self) -> Track:
        raise NotImplementedError

    def keep(self, obj: Any, transaction: Transaction) -> None:
        raise NotImplementedError

    def matrix(self) -> Array:
        (location,), (rotation,) = self._track().at(np.array([self.frame]))
        return affine(to_matrix(rotation) @ scale_shear(self._matrix), location)


class WalkerTake(Take):
    hint = f"{Take.hint}    Space: Jump"

    def __init__(self, obj: Any, scene: Any) -> None:
        super().__init__(obj, scene)
        driven = replace(
            self._actor, target="", settings=replace(self._actor.settings, control="DRIVE", route=())
        )
        self._crowd, self._first = Crowd([driven], self._arena), self.frame
        self._inputs: list[tuple[int, int, int]] = []

    def advance(self, held: Collection[str]) -> None:
        self._inputs.append((("U" in held) - ("D" in held), ("R" in held) - ("L" in held), "J" in held))
        self.frame += 1
        fps = self._arena.clock.fps
        times = np.arange(self._first, self.frame) / fps
        throttle, steer, jump = (Spline(times, each[:, None]) for each in np.array(self._inputs, float).T)
        self._crowd.steering.take_inputs([(throttle, steer, jump)])
        while self._crowd.times[0] + TICK <= self.frame / fps + INSTANT:
            self._crowd.step()

    def _track(self) -> Track:
        return self._crowd.outcomes()[0].tracks[self._actor.name]

    def keep(self, obj: Any, transaction: Transaction) -> None:
        paths = (f"playbake.walker.{name}" for name in ("throttle", "steer", "jump"))
        values = np.array([*self._inputs, (0, 0, 0)]).T
        key_inputs(obj, self._first, dict(zip(paths, values, strict=True)), transaction)
        transaction.set(obj.playbake.walker, "control", "DRIVE")


class GridTake(Take):
    def __init__(self, obj: Any, scene: Any) -> None:
        super().__init__(obj, scene)
        self._letters: list[str] = []
        self._pending = ""
        self._played: tuple[int, Track] | None = None

    def advance(self, held: Collection[str]) -> None:
        grid = self._actor.settings
        now = next((key for key in reversed(list(held)) if key in moves.STEPS), "")
        if self._letters[-1:] != [now]:  # A tap between two turns counts for the next.
            self._pending = now or self._pending
        self.frame += 1
        while (
            self._actor.start + len(self._letters) * (grid.move_time + grid.pause)
            < self.frame / self._arena.clock.fps
        ):
            self._letters.append(self._pending or now or ".")
            self._pending = ""

    def _text(self) -> str:
        return moves.spell("".join(self._letters).rstrip("."))

    def _track(self) -> Track:
        if not self._played or self._played[0] != len(self._letters):
            driven = replace(
                self._actor,
                settings=replace(self._actor.settings, control="MOVES", moves=moves.parse(self._text())),
            )
            arena = SimState(
                self._arena.snapshot, list((self._arena.actors | {driven.name: driven}).values())
            )
            Runner(arena, ()).run()
            self._played = len(self._letters), arena.outcomes[driven.name].tracks[driven.name]
        return self._played[1]

    def keep(self, obj: Any, transaction: Transaction) -> None:
        transaction.set(obj.playbake.grid, "control", "MOVES")
        transaction.set(obj.playbake.grid, "moves", self._text())


TAKES: dict[str, type[Take]] = {"WALKER": WalkerTake, "GRID": GridTake}
