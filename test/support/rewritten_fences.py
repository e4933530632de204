"""Random fences, and the ways in which people and programs write the same one."""

import math

from support.user_files import box, collection, feature, lat_lon


def swapped(ring):
    return [corner[::-1] for corner in ring]


def rewritten(zone, rng, published):
    """The same feature as some person or program might write it."""
    properties, geometry = zone["properties"], zone["geometry"]
    rings = geometry["coordinates"]
    outline = rings[0]
    for change in sorted(rng.sample(range(9), rng.randint(0, 3))):
        side = rng.choice(["floor_m", "ceiling_m"])
        if change == 0:
            outline.reverse()
        elif change == 1:
            outline[:] = outline[1:] + outline[1:2]
        elif change == 2:
            outline.insert(4, outline[4])
        elif change == 3 and not published:  # an authority's ring is taken as it is drawn
            outline[1], outline[2] = outline[2], outline[1]
        elif change == 4:
            rings.reverse()
        elif change == 5 and side in properties:
            names = {"floor_m": "floor lower minAlt", "ceiling_m": "ceil_m UPPER max_alt_ft height"}
            properties[rng.choice(names[side].split())] = properties.pop(side)
        elif change == 6 and side in properties:
            properties[side] = rng.choice(["{}", "{} m", "{},0"]).format(properties[side])
        elif change == 7:
            rings[:] = rng.choice(
                [[swapped(r) for r in rings], [[[x - 360, y] for x, y in r] for r in rings]]
            )
        elif change == 8:
            outline[rng.randrange(len(outline))] = rng.choice([[None, None], ["?", "?"]])
    end = rng.choice([None, None, -1])
    zone["geometry"] = rng.choice(
        [
            geometry,
            {"type": "polygon", "coordinates": [ring[:end] for ring in rings]},
            {"type": "MultiPolygon", "coordinates": [rings]},
            {"type": "MultiPolygon", "coordinates": [[ring] for ring in rings]},
            {"type": "GeometryCollection", "geometries": [geometry]},
            {"type": "MultiLineString", "coordinates": [ring[:end] for ring in rings]},
            {
                "type": "MultiLineString",
                "coordinates": [r[n : n + 2] for r in rings for n in range(len(r) - 1)],
            },
        ]
    )
    return zone


def as_kml(zones):
    def drawn(geometry):
        def line(tag, ring):
            text = " ".join(f"{x},{y}" for x, y in ring)
            return f"<{tag}><coordinates>{text}</coordinates></{tag}>"

        def polygon(rings):
            sides = ["outerBoundaryIs"] + ["innerBoundaryIs"] * len(rings)
            edges = (
                f"<{s}>{line('LinearRing', r)}</{s}>" for s, r in zip(sides, rings, strict=False)
            )
            return f"<Polygon>{''.join(edges)}</Polygon>"

        shape, parts = geometry["type"].lower(), geometry.get("coordinates")
        if shape == "geometrycollection":
            return drawn(geometry["geometries"][0])
        if shape == "multilinestring":
            return "".join(line("LineString", part) for part in parts)
        return "".join(map(polygon, parts if shape == "multipolygon" else [parts]))

    marks = (
        "".join(f'<Data name="{k}"><value>{v}</value></Data>' for k, v in z["properties"].items())
        + f"<MultiGeometry>{drawn(z['geometry'])}</MultiGeometry>"
        for z in zones
    )
    return "<kml>" + "".join(f"<Placemark>{mark}</Placemark>" for mark in marks) + "</kml>"


def as_geozones(zones):
    for properties in (zone["properties"] for zone in zones):
        if properties.get("kind", "keep_out") == "keep_out":
            properties.pop("kind", None)
            properties |= {"restriction": "PROHIBITED", "uomDimensions": "M"}
            for ours, theirs in (("floor_m", "lower"), ("ceiling_m", "upper")):
                properties[f"{theirs}Limit"] = properties.pop(ours, None)
                properties[f"{theirs}VerticalReference"] = "AGL"
    return collection(*zones)


def random_zones(rng):
    field = [box(-500, -500, 500, 500), box(300, 300, 400, 400)][: rng.randint(1, 2)]
    zones = [feature(*field, kind="keep_in", floor_m=5, ceiling_m=rng.choice([60, 110]))]
    for _ in range(2):
        east, north, size = rng.uniform(-400, 400), rng.uniform(-400, 400), rng.uniform(50, 200)
        turns = [math.tau * (n + rng.uniform(0, 0.5)) / 6 for n in range(6)]
        ring = [lat_lon(east + size * math.cos(t), north + size * math.sin(t))[::-1] for t in turns]
        stated = rng.choice([{"kind": "keep_out"}, {}])
        zones.append(feature([*ring, ring[0]], floor_m=rng.choice([0, 20]), ceiling_m=45, **stated))
    return zones
