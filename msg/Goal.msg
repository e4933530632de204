# Whatever moves a vehicle. A stop cancels it, as far as the stop's rank allows.
string ACTIVE=active
string SUCCEEDED=succeeded
string CANCELLED=cancelled
string FAILED=failed

uint64 id                # rises within one run of the safety node; 0 for none yet
string kind              # route, takeoff, goto, setpoints, step_aside, move_inside, return or land
string caller
string state             # one of the above
float64 progress         # 0 to 1
string result            # why it did not succeed
