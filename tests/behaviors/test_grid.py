from collections import deque
from itertools import combinations
from random import Random

import numpy as np
import pytest

import playbake
from support import *


def mover(cell=(0, 0), name="Mover", **settings):
    return behave(box(name, (*cell, 0.4), 0.8), "GRID", **settings)


def block(x, y, name="Wall"):
    return box(name, (x, y, 0.5))


def end(obj):
    return tuple(where(obj, 250)[:2].round(4))


@pytest.mark.parametrize("moves", ["R3 U2 . L", "r3,u2,.,l", "RRRUU.L", " R 3,\tU02 . l1 D0"])
def test_typed_moves(moves):
    obj = mover(moves=moves)
    assert one(playbake.bake(), "ARRIVE").frame == near(1 + 7 * 2.4)
    assert end(obj) == (2, 2)
    assert path(obj, [2.2, 8.2, 14])[:, :2] == near([(0.5, 0), (3, 0), (3, 2)])


def test_a_wrong_character_is_pointed_at():
    mover(moves="R3 X2")
    with pytest.raises(playbake.PlaybakeError, match=r"Mover has 'X' at character 4.*R3 \[X\]2"):
        playbake.simulate()


def test_any_text_parses_or_gets_its_error():
    random, obj = Random(0), mover()
    outcomes = set()
    for _ in range(150):
        obj.playbake.grid.moves = text = "".join(
            random.choices("RLUDrlud..,, 0139" * 3 + "x-٣²\n'\"{", k=random.randint(0, 9))
        )
        try:
            outcomes.add(bool(np.isfinite(playbake.simulate().tracks["Mover"].locations).all()))
        except playbake.PlaybakeError as error:
            assert f"{text[int(str(error).split('character ')[1].split()[0]) - 1]!r} at character" in str(
                error
            )
            outcomes.add("error")
    assert outcomes == {True, "error"}


def test_a_huge_count_runs_to_the_end_of_the_scene():
    obj = mover(moves="R999999999", cell_size=2, move_time=0.25, pause=0.25)
    playbake.bake()
    assert path(obj, [7, 13, 241])[:, 0] == near([2, 2, 40])


def test_a_wall_blocks_once_and_it_bumps():
    obj = mover(moves="R2 U")
    block(2, 0)
    blocked = one(playbake.bake(), "BLOCKED")
    assert (blocked.frame, blocked.other, blocked.point) == (near(3.4), "Wall", near((1.5, 0, 0.4), 2e-3))
    assert (where(obj, 4.6)[0], end(obj)) == (near(1.2), (1, 1))


def test_a_thin_wall_between_cells_blocks_an_empty_on_the_floor():
    floor()
    obj = behave(empty("Mover"), "GRID", moves="R3")
    box("Fence", (1.5, 0, 0.5), (0.001, 1, 1))
    playbake.bake()
    assert end(obj) == (1, 0)


def test_it_does_not_step_off_its_ground():
    floor(size=5)
    obj = mover(moves="R4")
    assert [event.reason for event in events(playbake.bake(), "BLOCKED")] == ["no ground"] * 2
    assert end(obj) == (2, 0)


def test_a_door_that_opens():
    obj = mover(moves="R5", move_time=0.5)
    key(block(1, 0), "location", {20: (1, 0, 0.5), 23: (1, 0, 3)})
    playbake.bake()
    assert end(obj) == (3, 0)


def test_a_contested_cell_goes_by_name():
    b, a = mover((2, 0), "B", moves="L L"), mover(name="A", moves="R R")
    playbake.bake([b])
    assert (end(a), end(b)) == ((1, 0), (2, 0))


def test_turns_its_nose_the_way_it_goes():
    obj = mover(moves="R2 D2", use_turning=True, move_time=0.5)
    playbake.bake()
    assert np.array([axis(obj, 20), axis(obj, 45)]) == near([(1, 0, 0), (0, -1, 0)])


def test_chases_round_a_wall():
    box("Wall", (2, 0, 0.5), (1, 5, 1))
    mover(control="CHASE", target=empty("Goal", (4, 0, 0)))
    result = playbake.simulate()
    assert [(event.kind, event.frame) for event in result.events] == [("ARRIVE", near(1 + 9 * 2.4))]


def test_chases_another_mover_and_a_big_target():
    prey = mover((3, 3), "Prey", moves="U5", move_time=0.3)
    hunter = mover(control="CHASE", target=prey)
    raider = mover((10, 0), "Raider", control="CHASE", target=box("Castle", (20, 0, 1), 3))
    playbake.bake()
    assert np.abs(np.subtract(end(hunter), (3, 8))).sum() == 1
    assert end(raider) == (18, 0)


@pytest.mark.parametrize("shut_in", [(0, 0), (9, 0)])
def test_no_way_ends_with_a_warning_on_an_endless_plane(shut_in):
    for way in (1, 0), (-1, 0), (0, 1), (0, -1):
        block(*np.add(shut_in, way))
    obj = mover(control="CHASE", target=empty("Goal", (9, 0, 0)))
    (warning,) = playbake.bake().warnings
    assert "no way to Goal" in warning
    assert end(obj) == (0, 0)


def test_an_endless_wall_ends_the_search():
    box("Wall", (2, 0, 0.5), (1, 1e5, 1))
    mover(control="CHASE", target=empty("Goal", (4, 0, 0)))
    assert "no way" in playbake.simulate().warnings[0]


def test_goes_round_a_mover_that_has_stopped():
    mover((2, 0), "Idler", moves="")
    mover(control="CHASE", target=empty("Goal", (5, 0, 0)))
    assert one(playbake.simulate(), "ARRIVE", "Mover").frame < 20


def test_chasers_that_meet_head_on_get_past():
    mover(name="A", control="CHASE", target=empty("East", (9, 0, 0)))
    mover((7, 0), "B", control="CHASE", target=empty("West", (-2, 0, 0)))
    assert len(events(playbake.simulate(), "ARRIVE")) == 2


@pytest.mark.parametrize("seed", range(5))
def test_the_way_through_a_random_maze_is_a_shortest_one(seed):
    random = Random(seed)
    floor(size=13)
    walls = {(random.randint(-6, 6), random.randint(-6, 6)) for _ in range(40)} - {(-6, -6), (6, 6)}
    for cell in walls:
        block(*cell)
    mover((-6, -6), control="CHASE", target=empty("Goal", (6, 6, 0)))
    steps, queue = {(-6, -6): 0}, deque([(-6, -6)])
    while queue:
        x, y = queue.popleft()
        for cell in {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)} - walls - steps.keys():
            if max(map(abs, cell)) <= 6:
                steps[cell] = steps[x, y] + 1
                queue.append(cell)
    expected = [1 + 2.4 * (steps[6, 6] - 1)] if (6, 6) in steps else []
    assert frames_of(playbake.simulate(), "ARRIVE") == near(expected)


@pytest.mark.parametrize("seed", range(4))
def test_no_two_movers_share_a_cell(seed):
    random = Random(seed)
    floor(size=5)
    goal = empty("Goal", (0, 0, 0))
    for number, cell in enumerate(random.sample([(x, y) for x in range(-2, 3) for y in range(-2, 3)], 10)):
        obj = mover(cell, f"M{number}", moves="".join(random.choices("RLUD.", k=60)), bump=0, target=goal)
        behave(
            obj,
            move_time=random.choice([0.1, 0.17, 0.3]),
            frame_start=random.randint(1, 9),
            control=random.choice(["MOVES", "MOVES", "CHASE"]),
        )
    frames = np.arange(1, 250, 0.25)
    paths = [track.at(frames)[0] for track in playbake.simulate().tracks.values()]
    assert min(np.abs(a - b).max(axis=1).min() for a, b in combinations(paths, 2)) > 1 - 1e-5
    assert sum(np.abs(np.diff(each, axis=0)).sum() for each in paths) > 100


def test_a_wave_appears_one_by_one_and_vanishes_on_arrival():
    goal = empty("Goal", (6, 0, 0))
    creeps = [
        mover(
            name=f"C{n}",
            control="CHASE",
            target=goal,
            hide_before_start=True,
            on_arrive="VANISH",
            frame_start=5,
            move_time=0.25,
        )
        for n in range(3)
    ]
    assert frames_of(playbake.bake(), "ARRIVE") == near([35, 47, 59])
    assert [[is_gone(creep, frame) for creep in creeps] for frame in (4, 5, 30, 40)] == [
        [True] * 3,
        [False, True, True],
        [False] * 3,
        [True, False, False],
    ]


@pytest.mark.parametrize("text", ["R1.5", "U2 r 0,5"])
def test_a_count_with_a_fraction_is_refused(text):
    behave(box("Mover"), "GRID", moves=text)
    with pytest.raises(playbake.PlaybakeError, match=r"has the count \d.5 .* whole number of cells"):
        playbake.bake()
