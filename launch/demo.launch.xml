<launch>
  <!-- A gyroscope precesses in slow motion, and an arm points along its fused spin axis. -->
  <arg name="namespace" default="gyrokin_demo" description="Namespace, and prefix of the frames"/>

  <group>
    <include file="$(dirname)/include/demo_nodes.launch.xml">
      <arg name="view" value="demo_gyroscope"/>
      <arg name="simulate" value="true"/>
      <arg name="input_imu" value="gyro_dynamics/imu/data_raw"/>
      <arg name="input_mag" value="gyro_dynamics/imu/mag"/>
      <arg name="steers" value="goal_attitude"/>
    </include>
  </group>
</launch>
