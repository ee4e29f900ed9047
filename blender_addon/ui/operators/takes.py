"""Takes for the Record operator: the keys that were held on each frame, and where they drove the object."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Generic, TypeVar, cast

import numpy as np

from ... import simulation
from ...motion.core.actor import Actor, Settings
from ...motion.core.output import LOCATION, ROTATION, Output
from ...motion.grid import moves
from ...motion.grid import settings as grid
from ...motion.numeric.quaternions import scale_shear, to_matrix
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import Array, affine
from ...motion.run.runner import Runner
from ...motion.tolerances import INSTANT
from ...motion.walker import settings as walker
from ...motion.walker.crowd import Crowd
from ...motion.work import finish
from ...preparation import prepare
from ...scene.keying.inputs import key_inputs
from ...scene.read.reader import Reader
from ...scene.transaction import Transaction

S = TypeVar("S", bound=Settings, covariant=True)


class Take(Generic[S]):
    """One recording. The held keys are the letters R, L, U and D, and J for a jump."""

    hint = "WASD or Arrows: Drive"

    def __init__(self, obj: Any, scene: Any) -> None:
        self._state, _ = finish(prepare(simulation.index_scene(scene), [obj.name_full], Reader()))
        self._actor = cast(Actor[S], self._state.actors[obj.name_full])
        self.frame: int = obj.playbake.frame_start
        finish(Runner(self._state, ()).run())
        self._matrix, _ = self._actor.start_pose(self._state.view)

    def advance(self, held: Collection[str]) -> None:
        """Goes on by one frame, with the given keys held."""
        raise NotImplementedError

    def _output(self) -> Output:
        raise NotImplementedError

    def keep(self, obj: Any, transaction: Transaction) -> None:
        """Stores the take in the object's settings."""
        raise NotImplementedError

    def matrix(self) -> Array:
        """Returns the object's matrix on the take's last frame."""
        output = self._output()
        (location,), (rotation,) = (output.at(path, np.array([self.frame])) for path in (LOCATION, ROTATION))
        return affine(to_matrix(rotation) @ scale_shear(self._matrix), location)


class WalkerTake(Take[walker.Walker]):
    hint = f"{Take.hint}    Space: Jump"

    def __init__(self, obj: Any, scene: Any) -> None:
        super().__init__(obj, scene)
        driven = replace(
            self._actor,
            target="",
            settings=replace(self._actor.settings, control=walker.Control.DRIVE, route=()),
        )
        self._crowd = Crowd([driven], self._state.view, {})
        self._first = self.frame
        self._inputs: list[tuple[int, int, int]] = []

    def advance(self, held: Collection[str]) -> None:
        self._inputs.append((_axis(held, "U", "D"), _axis(held, "R", "L"), int("J" in held)))
        self.frame += 1
        clock = self._state.clock
        times = clock.time(np.arange(self._first, self.frame))
        throttle, steer, jump = (Spline(times, column[:, None]) for column in np.array(self._inputs, float).T)
        self._crowd.steering.keyed.set_keys([(throttle, steer, jump)])
        while self._crowd.now[0] + walker.TICK <= clock.time(self.frame) + INSTANT:
            finish(self._crowd.tick())

    def _output(self) -> Output:
        return self._crowd.outcomes()[0].outputs[self._actor.name]

    def keep(self, obj: Any, transaction: Transaction) -> None:
        paths = (f"playbake.walker.{name}" for name in ("throttle", "steer", "jump"))
        values = np.array([*self._inputs, (0, 0, 0)]).T
        frames = self._state.clock.to_key_time(np.arange(self._first, self.frame + 1))
        key_inputs(obj, frames, dict(zip(paths, values, strict=True)), transaction)
        transaction.set(obj.playbake.walker, "control", walker.Control.DRIVE.name)


class GridTake(Take[grid.Grid]):
    def __init__(self, obj: Any, scene: Any) -> None:
        super().__init__(obj, scene)
        self._letters: list[str] = []
        self._pending = ""
        self._played: tuple[int, Output] | None = None

    def advance(self, held: Collection[str]) -> None:
        now = next((key for key in reversed(list(held)) if key in moves.STEPS), "")
        if self._letters[-1:] != [now]:  # A tap between two turns counts for the next.
            self._pending = now or self._pending
        self.frame += 1
        seconds = self._state.clock.time(self.frame)
        while self._actor.start + len(self._letters) * self._actor.settings.period < seconds:
            self._letters.append(self._pending or now or ".")
            self._pending = ""

    def _text(self) -> str:
        return moves.spell("".join(self._letters).rstrip("."))

    def _output(self) -> Output:
        if not self._played or self._played[0] != len(self._letters):
            driven = replace(
                self._actor,
                settings=replace(
                    self._actor.settings, control=grid.GridControl.MOVES, moves=moves.parse(self._text())
                ),
            )
            state = self._state.with_actors(list((self._state.actors | {driven.name: driven}).values()))
            finish(Runner(state, ()).run())
            self._played = len(self._letters), state.outcomes[driven.name].outputs[driven.name]
        return self._played[1]

    def keep(self, obj: Any, transaction: Transaction) -> None:
        transaction.set(obj.playbake.grid, "control", grid.GridControl.MOVES.name)
        transaction.set(obj.playbake.grid, "moves", self._text())


def _axis(held: Collection[str], positive: str, negative: str) -> int:
    """Returns 1 or -1 if just one of two opposite keys is held, and else 0."""
    return sum(sign for key, sign in ((positive, 1), (negative, -1)) if key in held)


TAKES: dict[str, type[Take[Settings]]] = {"WALKER": WalkerTake, "GRID": GridTake}
