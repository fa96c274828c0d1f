<launch>
  <!-- A crane on a rolling, pitching deck holds its tip still, by the deck's fused IMU. -->
  <arg name="namespace" default="gyrokin_demo" description="Namespace, and prefix of the frames"/>

  <group>
    <include file="$(dirname)/include/demo_nodes.launch.xml">
      <arg name="view" value="demo_crane"/>
      <arg name="simulate" value="true"/>
      <arg name="input_imu" value="gyro_dynamics/imu/data_raw"/>
      <arg name="input_mag" value="gyro_dynamics/imu/mag"/>
      <arg name="steers" value="base_imu"/>
    </include>
  </group>
</launch>
