<?xml version="1.0" encoding="UTF-8"?>
<!-- fastdds.xml, as Fast DDS 2 spells it. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="drone_mcp" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>150000000</nanosec></heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
