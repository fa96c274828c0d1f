<launch>
  <!-- Puts what follows in `namespace`, and sets `share` and `prefix` for it.
       Namespaces do not separate TF frames, so frame names begin with the namespace too. -->
  <arg name="use_sim_time" default="false" description="Follow /clock instead of the wall clock"/>

  <let name="share" value="$(find-pkg-share gyrokin_bringup)"/>
  <let name="prefix" value="$(eval &quot;('$(var namespace)'.strip('/') + '/').lstrip('/')&quot;)"/>
  <!-- Read only to stop at a mistyped path, where launch would warn and go on with defaults. -->
  <let name="params_text" value="$(file-content $(var params_file))"/>

  <push_ros_namespace namespace="$(var namespace)"/>
  <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
</launch>
