"""The path of a missile along its course, which is a cubic spline, and the acceleration that it takes."""

import numpy as np

from ..flight.course import Course
from ..flight.leg import Legs
from ..numeric.smoothest import Smoothest
from ..numeric.vectors import Array, groups, length
from . import guidance
from .guidance import Knots
from .settings import Missile

_STEPS = 24  # For a course's shortest piece. Knots then miss a mark by 1 mm where marks are 100 m apart.


def _courses(legs: Legs[Missile]) -> list[Course]:
    return [leg.course for leg in legs if leg.course]


def _splines(legs: Legs[Missile]) -> tuple[Array, Smoothest]:
    """Returns the times and splines of courses of equal size. Each ends where its leg is aimed."""
    courses = _courses(legs)
    times = np.array([course.times for course in courses])
    points = np.array([course.points for course in courses])
    points[:, -1] = guidance.aim_points(legs)
    return times, Smoothest(times, points, np.array([course.velocities for course in courses]))


def knots(legs: Legs[Missile], seconds: float) -> Knots:
    """Returns knots that cover at least `seconds`, or for 0 as few as the courses need."""
    times, splines = _splines(legs)
    steps = guidance.step_counts(legs)
    flight = legs.arrival - legs.time
    if not (seconds or any(_courses(legs)[0].gates.values())):
        steps = np.minimum(steps, np.ceil(_STEPS * flight / np.diff(times).min(axis=1)))
    step = flight / steps
    count = int(max(steps.max(), np.ceil(seconds / step.min()))) + 1
    return Knots(step, *splines.at(times[:, :1] + step[:, None] * np.arange(count)))


def peaks(legs: Legs[Missile]) -> tuple[Array, list[str]]:
    """Returns the greatest acceleration on each leg's course, and the mark at which it occurs."""
    courses = _courses(legs)
    greatest = np.zeros(len(legs))
    points = np.zeros(len(legs), int)
    for _, rows in groups(np.array([len(course.times) for course in courses])):
        sizes = length(np.stack(_splines(legs.take(rows))[1].accelerations, axis=2)).reshape(len(rows), -1)
        greatest[rows] = sizes.max(axis=1)
        points[rows] = (sizes.argmax(axis=1) + 1) // 2
    return greatest, [course.names[point] for course, point in zip(courses, points.tolist(), strict=True)]
