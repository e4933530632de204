# <vehicle>'s entry on fleet/claims (latched): the space that it may be flying in.
string vehicle
string run_id
uint64 number
float64[] path           # east, north, up of each corner
Zone[<=1] volume
float64 radius_m
