<?xml version="1.0" encoding="UTF-8"?>
<!--
  An SROS2 policy in which only the vehicle node commands MAVROS, and only the safety node commands
  the vehicle node. What is not allowed here is denied. docs/security.md says how to use it.

  It assumes no ROS namespace, and MAVROS under /<vehicle>/mavros. The first * of a name stands for
  the vehicle: on a companion computer, write that vehicle's name in its place.
-->
<policy version="0.2.0">
  <enclaves>
    <!-- MAVROS's plugins call each other, and its router has topics of its own. -->
    <enclave path="/drone_mcp/mavros">
      <profiles>
        <profile ns="/" node="mavros">
          <topics publish="ALLOW">
            <topic>/*/mavros/*</topic>
            <topic>/uas*</topic>
            <topic>/diagnostics</topic>
            <topic>/tf</topic>
            <topic>/tf_static</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/*/mavros/*</topic>
            <topic>/uas*</topic>
            <topic>/tf</topic>
            <topic>/tf_static</topic>
            <topic>/parameter_events</topic>
          </topics>
          <services reply="ALLOW">
            <service>/*/mavros/*</service>
            <service>/*/mavros_*</service>
          </services>
          <services request="ALLOW">
            <service>/*/mavros/*</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <!-- Run `drone-mcp doctor` in this enclave too. -->
    <enclave path="/drone_mcp/vehicle">
      <profiles>
        <profile ns="/" node="vehicle">
          <topics publish="ALLOW">
            <topic>/*/mavros/setpoint_raw/local</topic>
            <topic>/uas*/mavlink_sink</topic>
            <topic>/*/state</topic>
            <topic>/*/camera/shutter</topic>
            <topic>/diagnostics</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/*/mavros/*</topic>
            <topic>/uas*/mavlink_sink</topic>
            <topic>/*/command</topic>
            <topic>/*/camera/order</topic>
            <topic>/*/state</topic>
            <topic>/fleet/fence</topic>
          </topics>
          <services reply="ALLOW">
            <service>/vehicle/*_parameter*</service>
            <service>/*/get_type_description</service>
          </services>
          <services request="ALLOW">
            <service>/*/mavros/*</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/drone_mcp/safety">
      <profiles>
        <profile ns="/" node="safety">
          <topics publish="ALLOW">
            <topic>/*/command</topic>
            <topic>/*/camera/order</topic>
            <topic>/fleet/status</topic>
            <topic>/fleet/packed_status</topic>
            <topic>/fleet/downlink</topic>
            <topic>/fleet/claims</topic>
            <topic>/fleet/events</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/*/state</topic>
            <topic>/*/operator/*</topic>
            <topic>/*/agent/*</topic>
            <topic>/*/autonomy/*</topic>
            <topic>/*/mission/*</topic>
            <topic>/*/uplink</topic>
            <topic>/fleet/status</topic>
            <topic>/fleet/claims</topic>
            <topic>/fleet/fence</topic>
            <topic>/fleet/lease</topic>
            <topic>/fleet/direct_lease</topic>
            <topic>/fleet/mission_clock</topic>
          </topics>
          <services reply="ALLOW">
            <service>/*/station/grant</service>
            <service>/*/operator/*</service>
            <service>/*/mission/*</service>
            <service>/*/agent/*</service>
            <service>/*/autonomy/*</service>
            <service>/safety/*_parameter*</service>
            <service>/*/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <!-- Add the site's own camera.topic and camera.trigger, if it names any. -->
    <enclave path="/drone_mcp/camera">
      <profiles>
        <profile ns="/" node="camera">
          <topics publish="ALLOW">
            <topic>/fleet/cameras</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/*/camera/shutter</topic>
            <topic>/*/camera/image_raw/compressed</topic>
            <topic>/*/state</topic>
            <topic>/uas*/mavlink_source</topic>
          </topics>
          <services reply="ALLOW">
            <service>/*/camera/fetch</service>
            <service>/camera/*_parameter*</service>
            <service>/*/get_type_description</service>
          </services>
          <services request="ALLOW">
            <service>/*/camera/trigger</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/drone_mcp/mission">
      <profiles>
        <profile ns="/" node="mission">
          <topics publish="ALLOW">
            <topic>/*/mission/setpoint</topic>
            <topic>/fleet/mission_clock</topic>
            <topic>/fleet/relayed_status</topic>
            <topic>/*/traffic</topic>
            <topic>/*/uplink</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/fleet/packed_status</topic>
            <topic>/fleet/downlink</topic>
            <topic>/fleet/claims</topic>
            <topic>/fleet/lease</topic>
          </topics>
          <services reply="ALLOW">
            <service>/mission/start</service>
            <service>/mission/*_parameter*</service>
            <service>/*/get_type_description</service>
          </services>
          <services request="ALLOW">
            <service>/*/mission/stop</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/drone_mcp/station">
      <profiles>
        <profile ns="/" node="station">
          <topics publish="ALLOW">
            <topic>/fleet/lease</topic>
            <topic>/fleet/direct_lease</topic>
            <topic>/fleet/fence</topic>
            <topic>/fleet/plans</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/fleet/packed_status</topic>
            <topic>/fleet/relayed_status</topic>
            <topic>/fleet/claims</topic>
            <topic>/fleet/events</topic>
            <topic>/fleet/cameras</topic>
            <topic>/fleet/stop_requests</topic>
          </topics>
          <services reply="ALLOW">
            <service>/station/*_parameter*</service>
            <service>/*/get_type_description</service>
          </services>
          <services request="ALLOW">
            <service>/*/station/grant</service>
            <service>/*/operator/*</service>
            <service>/*/camera/fetch</service>
            <service>/mission/start</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <!-- Also for `drone-mcp mcp`. -->
    <enclave path="/drone_mcp/bridge">
      <profiles>
        <profile ns="/" node="bridge">
          <topics publish="ALLOW">
            <topic>/fleet/stop_requests</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/fleet/packed_status</topic>
            <topic>/fleet/relayed_status</topic>
          </topics>
          <services reply="ALLOW">
            <service>/bridge/*_parameter*</service>
            <service>/*/get_type_description</service>
          </services>
          <services request="ALLOW">
            <service>/*/agent/*</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <enclave path="/drone_mcp/markers">
      <profiles>
        <profile ns="/" node="markers">
          <topics publish="ALLOW">
            <topic>/markers/*</topic>
            <topic>/*/odom</topic>
            <topic>/tf</topic>
            <topic>/tf_static</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/*/state</topic>
            <topic>/fleet/*</topic>
          </topics>
          <services reply="ALLOW">
            <service>/markers/*_parameter*</service>
            <service>/*/get_type_description</service>
          </services>
        </profile>
      </profiles>
    </enclave>
    <!-- Your own nodes: they read telemetry, and command through the safety node. -->
    <enclave path="/drone_mcp/autonomy">
      <profiles>
        <profile ns="/" node="autonomy">
          <topics publish="ALLOW">
            <topic>/*/autonomy/*</topic>
            <topic>/rosout</topic>
            <topic>/parameter_events</topic>
          </topics>
          <topics subscribe="ALLOW">
            <topic>/*/mavros/*</topic>
            <topic>/*/state</topic>
            <topic>/*/odom</topic>
            <topic>/fleet/*</topic>
            <topic>/markers/*</topic>
            <topic>/tf</topic>
            <topic>/tf_static</topic>
            <topic>/parameter_events</topic>
          </topics>
          <services reply="ALLOW">
            <service>/*/get_type_description</service>
          </services>
          <services request="ALLOW">
            <service>/*/autonomy/*</service>
          </services>
        </profile>
      </profiles>
    </enclave>
  </enclaves>
</policy>
