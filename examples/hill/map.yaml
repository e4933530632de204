kind: survey
name: map the top field
vehicles: [drone1, drone2]
area: top field
gsd_cm: 4
speed_mps: 4
