"""Exact extremes of a surface that is bilinear between a grid of heights.

Places are in cells: x counts columns and y rows. A height of NaN spreads to all that it bears on.
"""

import math

import numpy as np
from numpy.typing import NDArray

from drone_mcp.airspace.vectors import Vec

Floats = NDArray[np.float64]


def bilinear(heights: Floats, x: Floats, y: Floats) -> Floats:
    """The surface through these heights, at columns x and rows y."""
    rows, columns = heights.shape
    column = np.minimum(np.maximum(x.astype(np.intp), 0), columns - 2)
    row = np.minimum(np.maximum(y.astype(np.intp), 0), rows - 2)
    flat, at, east = heights.ravel(), row * columns + column, x - column
    sw, nw = flat.take(at), flat[columns:].take(at)
    south = sw + (flat[1:].take(at) - sw) * east
    north = nw + (flat[columns + 1 :].take(at) - nw) * east
    surface: Floats = south + (north - south) * (y - row)
    return surface


def in_squares(heights: Floats, x: Floats, y: Floats, reach: float) -> tuple[Floats, Floats]:
    """The lowest and the highest of it in a square round each place.

    They lie where the square's sides and the grid lines meet.
    """
    lines = np.arange(math.ceil(2 * reach) + 2 if reach else 1)[:, None]
    x, y = (
        np.minimum(np.maximum(np.floor(v - reach) + lines, v - reach), v + reach) for v in (x, y)
    )
    found = bilinear(heights, x, y[:, None]).reshape(len(lines) ** 2, -1)
    return found.min(axis=0), found.max(axis=0)


def above_band(heights: Floats, start: Vec, leg: Vec, reach: float) -> tuple[float, float]:
    """The least and the greatest height of a leg above a square that moves along under it."""
    (x0, y0, z0), (dx, dy, dz) = start, leg
    sides = np.array([-reach, reach] if reach else [0.0])
    # Between the moments at which a side of the square meets a grid line, the ground under
    # its sides and inside it changes linearly. Only under its corners can it curve.
    found = [np.array([0.0, 1.0])]
    for first, change in ((x0, dx), (y0, dy)):
        for side in sides.tolist() if change else ():
            low, high = sorted((first + side, first + side + change))
            lines = np.arange(math.ceil(low), math.floor(high) + 1)
            found.append((lines - first - side) / change)
    shares = np.unique(np.concatenate(found).clip(0.0, 1.0))
    if dx and dy:
        thirds = np.stack([shares[:-1], (shares[:-1] + shares[1:]) / 2, shares[1:]])
        t = thirds[..., None, None]
        above = dz * t - bilinear(heights, x0 + dx * t + sides, y0 + dy * t + sides[:, None])
        if np.isnan(above).any():
            # It may cut across the corner of a void's cell, with both ends on known ground.
            return math.nan, math.nan
        turn = _turn(*above)
        turns = t[1] + turn * (t[2] - t[0])
        shares = np.concatenate([shares, turns[np.abs(turn) < 0.5]])
    lowest, highest = in_squares(heights, x0 + dx * shares, y0 + dy * shares, reach)
    alt = z0 + dz * shares
    return float((alt - highest).min()), float((alt - lowest).max())


def above_path(heights: Floats, corners: Floats) -> tuple[float, float]:
    """The same with no reach, for all the legs between these corners at once."""
    # A whole number of this is a corner, and the rest the share of the leg after it.
    marks = np.arange(len(corners), dtype=float)
    found = [marks]
    for axis in corners.T[:2]:
        cell = np.floor(axis)
        counts = np.abs(np.diff(cell)).astype(np.intp)
        leg = np.repeat(np.arange(len(counts)), counts)
        lines = np.minimum(cell[:-1], cell[1:])[leg] + np.arange(1, len(leg) + 1)
        lines -= (np.cumsum(counts) - counts)[leg]
        found.append(leg + (lines - axis[leg]) / np.diff(axis)[leg])
    cuts = np.unique(np.concatenate(found))

    def above(at: Floats) -> Floats:
        x, y, z = (np.interp(at, marks, axis) for axis in corners.T)
        return np.asarray(z - bilinear(heights, x, y))

    middles = (cuts[:-1] + cuts[1:]) / 2
    ends, halfway = above(cuts), above(middles)
    turn = _turn(ends[:-1], halfway, ends[1:])
    turns = above((middles + turn * np.diff(cuts))[np.abs(turn) < 0.5])
    every = np.concatenate([ends, halfway, turns])
    return float(every.min()), float(every.max())


def _turn(first: Floats, middle: Floats, last: Floats) -> Floats:
    """Where a parabola through three evenly spaced heights turns, from -0.5 to 0.5 if between."""
    bend = 4 * (first + last - 2 * middle)
    return (first - last) / np.where(bend == 0, np.nan, bend)
