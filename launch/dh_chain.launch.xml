<launch>
  <!-- The kinematic chain alone. -->
  <arg name="namespace" default="" description="Namespace of the node, and prefix of its frames"/>
  <arg name="params_file" default="$(find-pkg-share gyrokin_bringup)/config/nodes.yaml"
       description="Parameter file"/>
  <arg name="rviz" default="false" description="Open RViz"/>
  <arg name="chain" default="ur5" description="A shipped chain's name, or a chain file"/>

  <group>
    <include file="$(dirname)/include/common.launch.xml"/>
    <node pkg="dh_chain" exec="dh_chain_node" output="screen" respawn="true" respawn_delay="2">
      <param name="frame_prefix" value="$(var prefix)dh_" type="str"/>
      <param name="chain" value="$(var chain)" type="str"/>
      <param from="$(var params_file)"/>
    </node>
    <let name="view" value="dh_chain"/>
    <include file="$(var share)/launch/include/view.launch.xml"/>
  </group>
</launch>
