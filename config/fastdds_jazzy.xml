<?xml version="1.0" encoding="UTF-8"?>
<!-- fastdds.xml, as Fast DDS 2 spells it. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="drone_mcp" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>150000000</nanosec></heartbeatPeriod>
    </times>
  </data_writer>
  <!-- Listen on UDP only: through shared memory, a restarted process can stay deaf to others. -->
  <participant profile_name="drone_mcp_participant" is_default_profile="true">
    <rtps>
      <builtin><discovery_config><initialAnnouncements>
        <count>15</count><period><sec>0</sec><nanosec>200000000</nanosec></period>
      </initialAnnouncements></discovery_config></builtin>
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>
