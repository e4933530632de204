# A prism in the site frame.
string name
string kind              # keep_in or keep_out
string group             # keep-in zones that share this name add up; all others intersect
float64[] east_m         # every ring's vertices, the outline first, then the holes
float64[] north_m
uint32[] ring_sizes
float64 floor_m          # NaN for no limit
float64 ceiling_m
float64[] circle         # east, north and radius where the outline stands for a circle
