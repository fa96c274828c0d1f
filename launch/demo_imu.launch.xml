<launch>
  <!-- Your own IMU steers the arm. -->
  <arg name="namespace" default="gyrokin_demo" description="Namespace, and prefix of the frames"/>
  <arg name="imu_topic" default="/imu/data_raw" description="The driver's sensor_msgs/Imu"/>
  <arg name="mag_topic" default="/imu/mag" description="Its sensor_msgs/MagneticField, if any"/>

  <group>
    <include file="$(dirname)/include/demo_nodes.launch.xml">
      <arg name="view" value="demo_imu"/>
      <arg name="simulate" value="false"/>
      <arg name="input_imu" value="$(var imu_topic)"/>
      <arg name="input_mag" value="$(var mag_topic)"/>
      <arg name="steers" value="goal_attitude"/>
    </include>
  </group>
</launch>
