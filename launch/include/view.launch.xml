<launch>
  <!-- Shows the nodes: in RViz with the configuration that `view` names, and in a browser. -->
  <arg name="browser" default="false" description="Serve the browser view"/>

  <node if="$(var rviz)" pkg="rviz2" exec="rviz2" args="-d $(var share)/config/rviz/$(var view).rviz"/>
  <node if="$(var browser)" pkg="gyrokin_viewer" exec="viewer_node" output="screen"
        respawn="true" respawn_delay="2">
    <param from="$(var params_file)"/>
  </node>
</launch>
