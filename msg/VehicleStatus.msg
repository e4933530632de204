# One vehicle as its safety node sees it, in the site frame (east, north, up; metres).
string ACTIVITY_UNKNOWN=unknown
string ACTIVITY_PARKED=parked
string ACTIVITY_TAKING_OFF=taking_off
string ACTIVITY_FLYING=flying
string ACTIVITY_HOLDING=holding
string ACTIVITY_RETURNING=returning
string ACTIVITY_LANDING=landing
string ACTIVITY_PILOT=pilot

string OUTCOME_COMPLETED=completed
string OUTCOME_ABORTED=aborted
string OUTCOME_FAILED=failed

string PAUSED_ASKED=asked
string PAUSED_LINK=link

string id                # its name
string run_id            # changes when the safety node restarts
uint64 epoch             # rises with every stop and clearance
bool simulated           # no real aircraft is behind it
float64 east_m           # the last known position, or the pad
float64 north_m          # the same
float64 alt_m            # the same, above the ground at the site's origin
float64 east_mps         # its velocity
float64 north_mps        # the same
float64 up_mps           # the same
float64 heading_deg      # clockwise from north
bool located             # the position is fresh
bool armed               # as the autopilot says
bool airborne            # true while unknown
bool ready               # nothing about the vehicle itself stands against a flight
string not_ready_reason  # the cause and the remedy
string mode              # the autopilot's own name for it
string activity          # an ACTIVITY_
float64 battery          # 0 to 1, NaN while unknown
float64 link_age_s       # since its last telemetry
string mission_id        # of the present clearance, or the last
string holder            # who that was given to
string outcome           # an OUTCOME_ of that clearance; empty while it lasts
string reason            # why it ended, or why the vehicle last stopped
float64 mission_time_s   # on the mission's clock, or since an envelope began
float64 tracking_error_m # its distance from its setpoint
float64 lag              # how far it is behind or beside its setpoint, as a share of the tolerance
uint64 claim_number      # of its entry on fleet/claims; 0 for none
string fence_digest      # of the fence that its safety node holds
Goal goal                # the one under way, or how the last one ended
float64[] way_down       # east, north, up of each corner: flown if its safety node dies
string paused            # a PAUSED_, while it keeps its clearance and waits; else empty
string cause             # the monitor's finding that ended its clearance, if one did
bool alone               # it was stopped alone, and the rest of its mission may fly on
float64 authority_s      # how far in mission time it may fly, less what its clock is behind
float64 ground_m         # the height of the ground under it
float64 height_error_m   # its own height above sea level less the site's, on the ground; NaN while unknown
bool hears_station       # the station's lease arrives
string camera_problem    # why its autopilot cannot work its camera or gimbal; it flies all the same
string waiting           # why a return, a landing or a step aside stands still; else empty
string next_action       # return or land: what it will do by itself if it is left to hover
float64 next_action_in_s # how soon; NaN with no next_action
