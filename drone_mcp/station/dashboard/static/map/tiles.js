// Optional background tiles, placed by their offset from the site's origin.

import { svg } from "../lib/dom.js";

const EQUATOR_M = 40075016.686;
const ECCENTRICITY_SQUARED = 0.00669438;
const DEEPEST_ZOOM = 19;
const MOST_TILES = 120;

export function tiles(template, origin, view) {
  const latitude = (origin.lat * Math.PI) / 180;
  // Web Mercator treats the Earth as a sphere, so a tile is not quite square on the ground.
  const squash = 1 - ECCENTRICITY_SQUARED * Math.sin(latitude) ** 2;
  const roundEast = (EQUATOR_M * Math.cos(latitude)) / Math.sqrt(squash);
  const roundNorth = (roundEast * (1 - ECCENTRICITY_SQUARED)) / squash;
  const fitting = Math.round(Math.log2(roundEast / 256 / view.metresPerPixel));
  const zoom = Math.max(0, Math.min(DEEPEST_ZOOM, fitting));
  const across = 2 ** zoom;
  const [wide, high] = [roundEast / across, roundNorth / across];
  const originX = ((origin.lon + 180) / 360) * across;
  const originY = ((1 - Math.asinh(Math.tan(latitude)) / Math.PI) / 2) * across;

  const [west, south, east, north] = view.bounds;
  const images = [];
  for (let x = Math.floor(originX + west / wide); x < originX + east / wide; x++) {
    for (let y = Math.floor(originY - north / high); y < originY - south / high; y++) {
      if (y < 0 || y >= across || images.length >= MOST_TILES) continue;
      const href = template
        .replace("{z}", zoom)
        .replace("{x}", ((x % across) + across) % across)
        .replace("{y}", y);
      images.push(
        svg("image", {
          "data-key": `${zoom}/${x}/${y}`,
          href,
          x: view.x((x - originX) * wide),
          y: view.y((originY - y) * high),
          width: wide / view.metresPerPixel,
          height: high / view.metresPerPixel,
          preserveAspectRatio: "none",
        }),
      );
    }
  }
  return images;
}
