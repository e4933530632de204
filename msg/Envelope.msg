# A volume, a speed and a time in which one source may steer one vehicle.
string vehicle
string source
Zone volume
float64 speed_mps
float64 duration_s
