<launch>
  <!-- A bag steers the arm. Only its IMU and magnetometer topics are played, with /clock. -->
  <arg name="namespace" default="gyrokin_demo" description="Namespace, and prefix of the frames"/>
  <arg name="bag" description="A ROS 2 bag"/>
  <arg name="imu_topic" default="" description="The bag's IMU topic; empty to find it by type"/>
  <arg name="mag_topic" default="" description="Its magnetometer topic; empty to find it by type"/>
  <arg name="rate" default="1.0" description="Playback speed"/>
  <arg name="loop" default="false" description="Start again at the end"/>

  <group>
    <include file="$(dirname)/include/demo_nodes.launch.xml">
      <arg name="view" value="demo_imu"/>
      <arg name="simulate" value="false"/>
      <arg name="input_imu" value="imu/data_raw"/>
      <arg name="input_mag" value="imu/mag"/>
      <arg name="steers" value="goal_attitude"/>
      <arg name="use_sim_time" value="true"/>
    </include>
    <node pkg="gyrokin_core" exec="replay" output="screen" on_exit="shutdown"
          args="$(var bag) --player ros2 --rate=$(var rate) --loop=$(var loop)
                --imu-topic=$(var imu_topic) --mag-topic=$(var mag_topic)"/>
  </group>
</launch>
