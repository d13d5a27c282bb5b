<?xml version="1.0"?>
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="cartpole_mpc" is_default_profile="true">
    <rtps>
      <!-- Receive by UDP, not shared memory. A process that is killed there can leave a lock held,
           and then whoever publishes to it blocks for a second at a time: the MRT among them. -->
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
      <listenSocketBufferSize>4194304</listenSocketBufferSize>
      <builtin>
        <!-- Nodes that start together often miss one another's first announcements, and by default
             the next comes only after 3 s. -->
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>300000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
