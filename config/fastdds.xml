<?xml version="1.0" encoding="UTF-8"?>
<!-- By default, Fast DDS takes up to 3 s to resend a lost message, even a stop. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="drone_mcp" is_default_profile="true">
    <times>
      <heartbeat_period><sec>0</sec><nanosec>150000000</nanosec></heartbeat_period>
    </times>
  </data_writer>
</profiles>
