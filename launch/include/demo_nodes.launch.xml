<launch>
  <!-- What every demo is: an IMU, simulated if `simulate`, feeds imu_fusion, whose attitude goes
       to dh_chain's input `steers`. `view` names its parameter file and RViz configuration. -->
  <arg name="rviz" default="true" description="Open RViz"/>
  <arg name="params_file" default="$(find-pkg-share gyrokin_bringup)/config/$(var view).yaml"
       description="Parameter file, applied over the demo's own"/>

  <include file="$(dirname)/common.launch.xml"/>
  <set_parameters_from_file filename="$(var share)/config/$(var view).yaml"/>

  <node if="$(var simulate)" pkg="gyro_dynamics" exec="gyro_dynamics_node" output="screen"
        respawn="true" respawn_delay="2">
    <param name="frame_prefix" value="$(var prefix)gyro_" type="str"/>
    <param from="$(var params_file)"/>
  </node>
  <node pkg="imu_fusion" exec="imu_fusion_node" output="screen" respawn="true" respawn_delay="2">
    <param name="frame_prefix" value="$(var prefix)imu_fusion_" type="str"/>
    <param from="$(var params_file)"/>
    <remap from="imu/data_raw" to="$(var input_imu)"/>
    <remap from="imu/mag" to="$(var input_mag)"/>
    <remap from="~/truth" to="gyro_dynamics/imu/truth"/>
  </node>
  <node pkg="dh_chain" exec="dh_chain_node" output="screen" respawn="true" respawn_delay="2">
    <param name="frame_prefix" value="$(var prefix)dh_" type="str"/>
    <param from="$(var params_file)"/>
    <remap from="~/$(var steers)" to="imu/data"/>
  </node>
  <include file="$(var share)/launch/include/view.launch.xml"/>
</launch>
