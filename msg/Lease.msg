# fleet/lease: the station is alive and still stands behind these missions.
string[] mission_ids
