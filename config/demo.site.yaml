# The site of `drone-mcp demo`. site.example.yaml explains every key.
name: demo field
origin: {lat: 47.397742, lon: 8.545594, alt_m: 488}
vehicles:
  - {name: drone1, autopilot: ardupilot, pad: {east_m: 0, north_m: 0}}
  - {name: drone2, autopilot: px4, pad: {east_m: 10, north_m: 0}}
  - {name: drone3, autopilot: ardupilot, pad: {east_m: 20, north_m: 0}}
fence:
  - name: field
    kind: keep_in
    ceiling_m: 40
    polygon:
      - {east_m: -45, north_m: -15}
      - {east_m: 60, north_m: -15}
      - {east_m: 70, north_m: 60}
      - {east_m: 10, north_m: 80}
      - {east_m: -45, north_m: 60}
  - name: mast
    kind: keep_out
    circle: {east_m: -16, north_m: 24, radius_m: 6}
