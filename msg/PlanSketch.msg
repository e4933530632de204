# What rviz shows of one open plan or running mission.
string id
string name
string status            # pending_approval, conflicted, approved or flying
Claim[] spaces           # a path or a volume for each vehicle
geometry_msgs/Point[] conflicts
