kind: envelope
name: my own code
vehicle: drone1
source: autonomy
ceiling_m: 15
speed_mps: 3
duration_s: 600
area: [{east_m: -25, north_m: -20}, {east_m: 25, north_m: -20},
       {east_m: 25, north_m: 35}, {east_m: -25, north_m: 35}]
