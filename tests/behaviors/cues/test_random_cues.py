"""Random casts with random cues. Each is baked or refused, and a bake holds to what any shot must."""

import bpy
import numpy as np

import playbake
from support import *

TRIALS, LAST = 6, 72
KINDS = "NONE", "MISSILE", "THROW", "TURRET", "WALKER", "GRID"
EVENTS = "HIT", "STRUCK", "BOUNCE", "LAND", "REST", "ARRIVE", "SPOT", "FIRE", "DESTROY"


def pick(random, options):
    return options[random.integers(len(options))]


def some_settings(kind, others, ammo, random):
    target = {"target": pick(random, others)}
    match kind:
        case "MISSILE":
            guidance = pick(random, ["TIMED", "PURSUIT"])
            return target | {
                "guidance": guidance,
                "flight_time": 1,
                "speed": 12,
                "on_hit": pick(random, ["VANISH", "STICK"]),
            }
        case "THROW":
            ending = {"on_hit": pick(random, ["STICK", "ROLL", "VANISH"]), "bounces": pick(random, [0, 2])}
            return ending | pick(
                random,
                [
                    {"launch": "TIME", "flight_time": 1, **target},
                    {"launch": "VELOCITY", "velocity": (1, 2, 5)},
                ],
            )
        case "TURRET":
            return target | {
                "ammo": ammo,
                "fov": 6,
                "range": 50,
                "miss_distance": pick(random, [0, 1]),
                "max_turn_rate": pick(random, [0, 2]),
            }
        case "WALKER":
            control = pick(random, ["DRIVE", "TARGET", "FLEE", "FOLLOW"])
            more = {
                "personal_space": pick(random, [0, 1]),
                "acceleration": pick(random, [0, 8]),
                "flee_distance": 8,
            }
            return target | more | {"control": control, "speed": random.uniform(1, 5), "turn_rate": 6}
        case "GRID":
            return target | {"control": pick(random, ["MOVES", "CHASE"]), "move_time": 0.3}
    return target if kind == "RIDE" else {}


def build(random):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = LAST
    floor()
    post = drift(box("Post", (0, 12, 1)), (1, 0, 0))
    ammo = behave(box("Ammo", (0, 0, -9), 0.1), pick(random, ["MISSILE", "THROW"]))
    cast = [box(name, (3 * n - 5, random.uniform(-4, 4), 0.5), 0.9) for n, name in enumerate("ABCD")]
    for number, obj in enumerate(cast):
        kind = pick(random, KINDS)
        behave(obj, kind, **some_settings(kind, [post, *cast[:number]], ammo, random))
        behave(obj, trail_time=pick(random, [0, 0, 1]), key_tolerance=pick(random, [0, 0.001]))
        behave(obj, **pick(random, [{}, {}, {"health": 1}, {"destroy_frame": int(random.integers(5, LAST))}]))
        behave(obj, on_destroy=pick(random, ["VANISH", "STAY", "FALL"]), use_wreck_smoke=True)
        others = [each for each in cast if each != obj]
        for frame in np.sort(random.integers(1, LAST, random.integers(4))).tolist():
            kind = pick(random, [*KINDS, "RIDE", "FALL", "KEEP"])
            event = {"event": pick(random, EVENTS), "source": pick(random, [None, *others])}
            when = pick(
                random,
                [{}, {}, event, event, {"when": "NEAR", "source": pick(random, others), "distance": 3}],
            )
            timing = {"reaction_time": pick(random, [0, 0.13]), "use_any_time": bool(random.random() < 0.3)}
            cue(
                obj, kind, frame, **when, **timing, **some_settings(kind, [post, post, *others], ammo, random)
            )
    return cast


def summary(result):
    return [(event.kind, event.object, event.other, round(event.frame, 3)) for event in result.events]


def test_any_cues_are_baked_or_refused(random):
    baked = 0
    for _ in range(TRIALS):
        cast = build(random)
        before = state()
        try:
            result = playbake.bake()
        except playbake.PlaybakeError:
            assert state() == before
            continue
        baked += 1
        for obj in (obj for obj in cast if obj.name in result.tracks):
            track = result.tracks[obj.name]
            assert np.isfinite(track.key_locations).all() and (np.diff(track.key_frames) > 0).all()
            assert path(obj, track.frames) == near(track.locations, 0.01), obj.name
            speeds = np.linalg.norm(np.diff(track.key_locations, axis=0), axis=1) / np.maximum(
                np.diff(track.key_frames), 0.1
            )
            assert speeds.max(initial=0) * 24 < 120, obj.name
        for name in "ABCD":
            fired = [event.cue for event in events(result, "CUE", name)]
            assert fired == sorted(set(fired))
        assert summary(playbake.bake()) == summary(result)
        playbake.clear()
        assert state() == before
    assert baked
