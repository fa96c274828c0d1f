<launch>
  <!-- The fusion node alone, drawn if a view is asked for. -->
  <arg name="namespace" default="" description="Namespace of the node, and prefix of its frames"/>
  <arg name="params_file" default="$(find-pkg-share gyrokin_bringup)/config/nodes.yaml"
       description="Parameter file"/>
  <arg name="rviz" default="false" description="Open RViz"/>
  <arg name="imu_topic" default="imu/data_raw" description="The driver's sensor_msgs/Imu"/>
  <arg name="mag_topic" default="imu/mag" description="Its sensor_msgs/MagneticField, if any"/>
  <arg name="browser" default="false" description="Serve the browser view"/>

  <group>
    <include file="$(dirname)/include/common.launch.xml"/>
    <node pkg="imu_fusion" exec="imu_fusion_node" output="screen" respawn="true" respawn_delay="2">
      <param name="frame_prefix" value="$(var prefix)imu_fusion_" type="str"/>
      <param name="visualize" value="$(or $(var rviz) $(var browser))"/>
      <param from="$(var params_file)"/>
      <remap from="imu/data_raw" to="$(var imu_topic)"/>
      <remap from="imu/mag" to="$(var mag_topic)"/>
    </node>
    <let name="view" value="imu_fusion"/>
    <include file="$(var share)/launch/include/view.launch.xml"/>
  </group>
</launch>
