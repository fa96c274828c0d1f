name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  colcon:
    name: ${{ matrix.distro }}
    runs-on: ubuntu-24.04
    container: ros:${{ matrix.distro }}-ros-base
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        distro: [jazzy, kilted]
    defaults:
      run:
        shell: bash
    env:
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/gyrokin

      - name: Install what the packages declare
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y

      - name: Build
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build

      - name: Launch the demo, with apt's packages alone
        run: |
          source install/setup.bash
          ros2 launch gyrokin_bringup demo.launch.xml rviz:=false &
          launch=$!
          timeout 120 ros2 topic echo --once /gyrokin_demo/imu/data sensor_msgs/msg/Imu
          pkill -TERM --parent "$launch"
          kill -TERM "$launch"

      - name: Add the optional packages
        run: |
          apt-get install -y python3-pip
          numpy=$(python3 -c 'import numpy; print(numpy.__version__)')
          python3 -m pip install --user --break-system-packages numba rosbags "numpy==$numpy"

      - name: Test
        run: |
          source install/setup.bash
          # The IMU recordings and Chromium are not here, so their tests skip.
          CI=false colcon test --event-handlers console_cohesion+
          colcon test-result --verbose
