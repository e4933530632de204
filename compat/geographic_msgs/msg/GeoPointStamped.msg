std_msgs/Header header
GeoPoint position
