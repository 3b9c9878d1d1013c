<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS shares memory in segments of 512 kB by default, and a larger frame never reaches a
     best-effort subscriber. The process that publishes the frames needs this profile. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>frames</transport_id>
      <type>SHM</type>
      <segment_size>8388608</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="crawler" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>frames</transport_id></userTransports>
    </rtps>
  </participant>
</profiles>
