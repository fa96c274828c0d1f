<launch>
  <!-- The gyroscope alone. -->
  <arg name="namespace" default="" description="Namespace of the node, and prefix of its frames"/>
  <arg name="params_file" default="$(find-pkg-share gyrokin_bringup)/config/nodes.yaml"
       description="Parameter file"/>
  <arg name="rviz" default="false" description="Open RViz"/>

  <group>
    <include file="$(dirname)/include/common.launch.xml"/>
    <node pkg="gyro_dynamics" exec="gyro_dynamics_node" output="screen" respawn="true" respawn_delay="2">
      <param name="frame_prefix" value="$(var prefix)gyro_" type="str"/>
      <param from="$(var params_file)"/>
    </node>
    <let name="view" value="gyro_dynamics"/>
    <include file="$(var share)/launch/include/view.launch.xml"/>
  </group>
</launch>
