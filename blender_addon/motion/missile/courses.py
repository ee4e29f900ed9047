"""The paths of missiles along their courses, and the acceleration that those take."""

import numpy as np

from ..flight.course import Course
from ..flight.leg import Legs
from ..numeric.smoothest import Smoothest
from ..numeric.vectors import Array, groups, length
from . import guidance
from .guidance import Knots
from .settings import Missile

_STEPS = 24  # For its shortest piece. Knots then miss a mark by a millimeter where those are 100 m apart.


def _courses(legs: Legs[Missile]) -> list[Course]:
    return [leg.course for leg in legs if leg.course]


def _ways(legs: Legs[Missile]) -> tuple[Array, Smoothest]:
    """The times and ways of courses that have as many points, each ending where its leg is aimed."""
    courses = _courses(legs)
    times, points = np.array([each.times for each in courses]), np.array([each.points for each in courses])
    points[:, -1] = legs.goals().at(np.arange(len(legs)), legs.arrival) + legs.aim
    return times, Smoothest(times, points, np.array([each.velocities for each in courses]))


def knots(legs: Legs[Missile], seconds: float) -> Knots:
    """For at least `seconds`. With none, as few as the path needs."""
    (times, ways), steps, flight = _ways(legs), guidance.step_counts(legs), legs.arrival - legs.time
    if not (seconds or any(_courses(legs)[0].gates.values())):
        steps = np.minimum(steps, np.ceil(_STEPS * flight / np.diff(times).min(axis=1)))
    step = flight / steps
    count = int(max(steps.max(), np.ceil(seconds / step.min()))) + 1
    return Knots(step, *ways.at(times[:, :1] + step[:, None] * np.arange(count)))


def needs(legs: Legs[Missile]) -> tuple[Array, list[str]]:
    """The greatest acceleration on each leg's course, and the mark at which that is."""
    courses, most, points = _courses(legs), np.zeros(len(legs)), np.zeros(len(legs), int)
    for _, rows in groups(np.array([len(course.times) for course in courses])):
        sizes = length(np.stack(_ways(legs.take(rows))[1].accelerations, axis=2)).reshape(len(rows), -1)
        most[rows], points[rows] = sizes.max(axis=1), (sizes.argmax(axis=1) + 1) // 2
    return most, [course.names[point] for course, point in zip(courses, points.tolist(), strict=True)]
