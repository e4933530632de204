"""The simulator's pictures show the scene where the shared geometry says that it is."""

import io
import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import ExifTags, Image

from drone_mcp.airspace.camera import DEFAULT_CAMERA, Optics
from drone_mcp.airspace.camera_view import View
from drone_mcp.airspace.places import Place
from drone_mcp.airspace.site import default_site
from drone_mcp.airspace.terrain import Terrain
from drone_mcp.sim.camera import tile_map
from drone_mcp.sim.camera.renderer import Renderer
from drone_mcp.sim.camera.scene import Cover, Scene
from support.hills import on_pads, ridge, shaped


def with_pixels(width_px, height_px):
    return Optics(
        **DEFAULT_CAMERA.model_dump(include={"sensor_width_mm", "focal_length_mm"}),
        width_px=width_px,
        height_px=height_px,
    )


SMALL, TINY = with_pixels(480, 320), with_pixels(150, 100)


@pytest.fixture(scope="module")
def scene():
    return Scene(default_site().on(shaped(lambda east, north: 0.2 * north + 4 * np.sin(east / 20))))


@pytest.fixture(scope="module")
def renderer(scene):
    return Renderer(scene)


def pixels(renderer, view):
    shape = view.optics.height_px, view.optics.width_px, 3
    return np.frombuffer(renderer.rgb(view), np.uint8).reshape(shape).astype(np.int16)


def blue_middle(picture):
    y, x = np.nonzero(picture[..., 2] > picture[..., :2].max(axis=2) + 55)
    return x.mean() + 0.5, y.mean() + 0.5


def tarpaulin(scene):
    return next(each for each in scene.objects if each.name == "blue tarpaulin").position


def beside(point, *offset):
    return tuple(np.add(point, offset).tolist())


@pytest.mark.parametrize(
    ("offset", "angles"),
    [((14, -9, 40), (0, -90)), ((-10, 12, 35), (215, -90)), ((-25, -20, 30), (65, -52, 12))],
)
def test_an_object_is_drawn_within_a_pixel_of_its_place(scene, renderer, offset, angles):
    view = View(SMALL, beside(tarpaulin(scene), *offset), *angles)
    assert math.dist(blue_middle(pixels(renderer, view)), view.pixel_of(tarpaulin(scene))) < 1


def test_a_full_size_jpeg_is_as_exact_and_says_that_it_is_simulated(scene, renderer):
    view = View(DEFAULT_CAMERA, beside(tarpaulin(scene), 35, 20, 73), 0, -90)
    image = Image.open(io.BytesIO(renderer.jpeg(view)))
    assert (image.size, image.getexif()[ExifTags.Base.Make]) == (
        (2736, 1824),
        "drone_mcp simulator",
    )
    picture = np.asarray(image, np.int16)
    assert math.dist(blue_middle(picture), view.pixel_of(tarpaulin(scene))) < 1.5
    assert np.abs(picture - pixels(renderer, view))[:, ::7].mean(axis=(1, 2)).max() < 4
    assert (picture[-60:, -220:].min(axis=2) > 220).mean() > 0.02  # the word, in white


def test_a_ridge_hides_what_is_behind_it_and_the_sky_is_above():
    scene = Scene(default_site().on(ridge(30, north_m=0)))
    view = View(
        Optics(sensor_width_mm=1, focal_length_mm=8, width_px=64, height_px=320),
        (0, -60, 12),
        0,
        10,
    )
    picture = pixels(Renderer(scene), view)
    crest_px = view.pixel_of((0, 0, 30))[1]
    is_sky = picture[..., 2] > picture[..., 1] + 3
    assert is_sky[: int(crest_px) - 1].all()
    assert not is_sky[int(crest_px) + 2 : -20].any()


@pytest.mark.parametrize(("alt_m", "pitch_deg"), [(120, -90), (40, -25)])
def test_fine_detail_does_not_alias(renderer, alt_m, pitch_deg):
    """Aliasing would make it rougher than one of four times the resolution, averaged."""
    coarse, fine = (
        pixels(renderer, View(optics, (10, 10, alt_m), 20, pitch_deg))[..., 1]
        for optics in (TINY, with_pixels(600, 400))
    )
    averaged = fine.reshape(100, 4, 150, 4).mean(axis=(1, 3))[:80]
    roughness = [np.abs(np.diff(each, axis=0)).mean() for each in (coarse[:80], averaged)]
    assert 0.4 * roughness[1] < roughness[0] < 1.1 * roughness[1]


def test_the_seed_alone_decides_the_picture_however_few_tiles_are_kept(monkeypatch):
    view = View(with_pixels(48, 32), (0, 0, 30), 0, -90)
    first, other = (Renderer(Scene(default_site(), seed)).rgb(view) for seed in (5, 6))
    monkeypatch.setattr(tile_map, "KEPT_TILES", 2)
    assert Renderer(Scene(default_site(), 5)).rgb(view) == first != other


@pytest.mark.parametrize(
    "site",
    [on_pads(0, 6), default_site().on(Terrain.from_grid(-10, -10, 20, [[0, 2], [math.nan, 4]]))],
)
def test_there_is_ground_where_the_terrain_has_no_heights(site):
    picture = pixels(Renderer(Scene(site)), View(TINY, (15, 15, 60), 0, -90))[:80]
    assert (picture[..., 1] > picture[..., 2]).mean() > 0.98
    assert picture[..., 1].std(axis=1).min() > 3


@pytest.mark.parametrize(
    ("focal_mm", "width_px", "height_px", "alt_m"),
    [
        (0.5, 16, 16, 50),
        (2000, 64, 48, 50),
        (9, 3000, 16, 50),
        (900, 16, 20_000, 9),
        (9, 64, 48, 0),
    ],
)
def test_odd_cameras_give_a_picture(renderer, focal_mm, width_px, height_px, alt_m):
    optics = Optics(
        sensor_width_mm=13, focal_length_mm=focal_mm, width_px=width_px, height_px=height_px
    )
    image = Image.open(io.BytesIO(renderer.jpeg(View(optics, (0, 0, alt_m), 0, -90))))
    assert np.asarray(image).shape == (height_px, width_px, 3)


def test_objects_lie_in_the_places_and_clear_of_pads_and_roofs():
    wood = Place.of_area("Barn Wood 2", shapely.box(-90, -40, -50, 0))
    site = default_site()
    site = replace(site, places=(*site.places, wood, Place("well", 5, -30)))
    field, barn = (place.shape for place in site.places[:2])
    for seed in range(4):
        scene = Scene(site, seed)
        spots = [shapely.Point(each.position[:2]) for each in scene.objects]
        assert [each.place for each in scene.objects[:3]] == ["north field", "barn", wood.name]
        assert (field.contains(spots[0]), wood.shape.contains(spots[2])) == (True, True)
        assert barn.distance(spots[1]) < 12
        assert min(spot.distance(barn | scene.pads) for spot in spots) > 5
    assert [plot.cover for plot in scene.plots] == [
        Cover.CROP,
        Cover.ROOF,
        Cover.WOOD,
        Cover.MARKER,
    ]
