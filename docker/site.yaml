# The simulated site of compose.yaml. config/site.example.yaml has every setting.
origin: {lat: 47.397742, lon: 8.545594, alt_m: 488}
vehicles:
  - {name: drone1, autopilot: ardupilot, pad: {east_m: 0, north_m: 0}}
  - {name: drone2, autopilot: px4, pad: {east_m: 10, north_m: 0}}
fence:
  - name: field
    kind: keep_in
    ceiling_m: 120
    polygon:
      - {east_m: -200, north_m: -200}
      - {east_m: 210, north_m: -200}
      - {east_m: 210, north_m: 200}
      - {east_m: -200, north_m: 200}
station:
  allowed_hosts: [gateway]
