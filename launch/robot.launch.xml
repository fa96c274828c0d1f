<launch>
  <!-- For real hardware: imu_fusion, and dh_chain if `chain` is given. No simulator, no RViz.
       On a wheeled robot or a car that may be under way when the node starts, set
       `motion: vehicle` in the parameter file. -->
  <arg name="imu_topic" default="imu/data_raw" description="The driver's sensor_msgs/Imu"/>
  <arg name="mag_topic" default="imu/mag" description="Its sensor_msgs/MagneticField, if any"/>
  <arg name="chain" default="" description="A shipped chain's name or a chain file; empty for none"/>
  <arg name="params_file" default="$(find-pkg-share gyrokin_bringup)/config/nodes.yaml"
       description="Parameter file"/>
  <arg name="namespace" default="" description="Namespace of the nodes, and prefix of their frames"/>
  <arg name="visualize" default="false" description="Draw the IMU, for RViz on another machine"/>
  <arg name="name" default="imu_fusion"
       description="The fusion node's name; imu_filter reads a file made for imu_filter_madgwick"/>

  <group>
    <include file="$(dirname)/include/common.launch.xml"/>
    <node pkg="imu_fusion" exec="imu_fusion_node" name="$(var name)" output="screen"
          respawn="true" respawn_delay="2">
      <param name="frame_prefix" value="$(var prefix)$(var name)_" type="str"/>
      <param name="visualize" value="$(var visualize)"/>
      <param from="$(var params_file)"/>
      <remap from="imu/data_raw" to="$(var imu_topic)"/>
      <remap from="imu/mag" to="$(var mag_topic)"/>
    </node>
    <!-- The colons are there because launch cannot compare with an empty text. -->
    <node unless="$(equals :$(var chain) :)" pkg="dh_chain" exec="dh_chain_node" output="screen"
          respawn="true" respawn_delay="2">
      <param name="frame_prefix" value="$(var prefix)dh_" type="str"/>
      <param name="chain" value="$(var chain)" type="str"/>
      <param from="$(var params_file)"/>
    </node>
  </group>
</launch>
