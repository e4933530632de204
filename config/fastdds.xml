<?xml version="1.0" encoding="UTF-8"?>
<!-- By default, Fast DDS takes up to 3 s to resend a lost message, even a stop. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="drone_mcp" is_default_profile="true">
    <times>
      <heartbeat_period><sec>0</sec><nanosec>150000000</nanosec></heartbeat_period>
    </times>
    <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
  </data_writer>
  <!-- Each reader and writer would set aside room for 100 messages. It now grows as they come. -->
  <data_reader profile_name="drone_mcp" is_default_profile="true">
    <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
  </data_reader>
  <!-- Listen on UDP only: through shared memory, a restarted process can stay deaf to others. -->
  <participant profile_name="drone_mcp_participant" is_default_profile="true">
    <rtps>
      <!-- Nodes that start together overflow each other's sockets. With the usual five calls, one
           that misses another's answer would wait 3 s for the next. -->
      <builtin><discovery_config><initialAnnouncements>
        <count>15</count><period><sec>0</sec><nanosec>200000000</nanosec></period>
      </initialAnnouncements></discovery_config></builtin>
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
      <!-- Every process would ask every other for its types, and send each answer to all. -->
      <propertiesPolicy><properties><property>
        <name>fastdds.type_propagation</name><value>disabled</value>
      </property></properties></propertiesPolicy>
    </rtps>
  </participant>
</profiles>
