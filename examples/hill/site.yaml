name: hill farm
origin: {lat: 46.9502, lon: 7.6203, alt_m: 640}
terrain: {file: hill.tif}
vehicles:
  - name: drone1
    autopilot: ardupilot
    pad: {east_m: 0, north_m: 0}
    camera: &camera {sensor_width_mm: 13.2, focal_length_mm: 8.8, width_px: 1368, height_px: 912}
  - name: drone2
    autopilot: px4
    pad: {east_m: 20, north_m: 0}
    camera: *camera
fence:
  - {file: boundary.kml, kind: keep_in, ceiling_m: 100}
  - {name: mast, kind: keep_out, circle: {east_m: -50, north_m: 30, radius_m: 10}}
places:
  - name: top field
    polygon: [{east_m: -20, north_m: 60}, {east_m: 60, north_m: 60},
              {east_m: 60, north_m: 120}, {east_m: -20, north_m: 120}]
limits: {min_clearance_m: 15, max_agl_m: 120}
