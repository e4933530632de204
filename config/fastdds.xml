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
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
      <!-- Every process would ask every other for its types, and send each answer to all. -->
      <propertiesPolicy><properties><property>
        <name>fastdds.type_propagation</name><value>disabled</value>
      </property></properties></propertiesPolicy>
    </rtps>
  </participant>
</profiles>
