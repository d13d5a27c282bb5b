<?xml version="1.0"?>
<!-- Nodes that start together often miss one another's first announcements, and Fast DDS waits 3 s
     before the next. This repeats them sooner, so that a node that starts or restarts joins at once. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="cartpole_mpc" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>300000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
