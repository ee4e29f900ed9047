"""Convex polygons and line segments on plain floats, round a body that stands at the origin with Z up."""

import math
from collections.abc import Sequence

Point = tuple[float, float, float]


def clipped(polygon: Sequence[Point], a: float, b: float, c: float, least: float) -> Sequence[Point]:
    """Returns the part of a polygon in which a x + b y + c z is over `least`, as by Sutherland-Hodgman."""
    excess = [a * x + b * y + c * z - least for x, y, z in polygon]
    if not excess or max(excess) <= 0:
        return ()
    if min(excess) >= 0:
        return polygon
    kept = []
    (x, y, z), was = polygon[-1], excess[-1]
    for point, now in zip(polygon, excess, strict=True):
        if (was > 0) != (now > 0):
            share = was / (was - now)
            kept.append((x + (point[0] - x) * share, y + (point[1] - y) * share, z + (point[2] - z) * share))
        if now > 0:
            kept.append(point)
        (x, y, z), was = point, now
    return kept


def nearest_on_segment(first: Point, second: Point) -> Point:
    """Returns the point of a segment that is nearest to the Z axis."""
    x, y, z = first
    dx = second[0] - x
    dy = second[1] - y
    along = -(x * dx + y * dy)
    if along <= 0:
        return first
    squared = dx * dx + dy * dy
    if along >= squared:
        return second
    share = along / squared
    return x + dx * share, y + dy * share, z + (second[2] - z) * share


def nearest_on_polygon(polygon: Sequence[Point]) -> tuple[float, float, float]:
    """Returns a polygon's distance from the Z axis, and the x and y of its nearest point."""
    best = math.inf, 0.0, 0.0
    sides = 0
    before = polygon[-1]
    for point in polygon:
        x, y, _ = nearest_on_segment(before, point)
        if (distance := math.hypot(x, y)) < best[0]:
            best = distance, x, y
        area = before[0] * point[1] - before[1] * point[0]
        sides += (area > 0) - (area < 0)
        before = point
    return (0.0, 0.0, 0.0) if abs(sides) == len(polygon) else best


def within_circle(first: Point, second: Point, radius: float) -> tuple[Point, Point]:
    """Returns the ends of the part of a segment that is within a radius of the Z axis. There must be one."""
    x, y, z = first
    dx = second[0] - x
    dy = second[1] - y
    dz = second[2] - z
    squared = dx * dx + dy * dy or math.inf
    middle = -(x * dx + y * dy) / squared
    half = math.sqrt(max(middle * middle + (radius * radius - x * x - y * y) / squared, 0))
    start = max(middle - half, 0)
    end = min(middle + half, 1)
    return (x + dx * start, y + dy * start, z + dz * start), (x + dx * end, y + dy * end, z + dz * end)
