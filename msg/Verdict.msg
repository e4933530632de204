# The safety node's answer to a command.
bool accepted
string code              # stable; empty when accepted
string detail
string remedy
float64 distance_m       # of the leg that the command starts
float64 eta_s
uint64 goal_id           # of the vehicle's goal after this command
bool outranked           # a stop that left a stronger one in force; `detail` says which
