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
    container: ros:${{ matrix.distro }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted, lyrical]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/velocity_kinematics
      - name: Install the dependencies
        env:
          DEBIAN_FRONTEND: noninteractive
        run: |
          apt-get update
          apt-get upgrade -y  # The image's packages must match the newer ones that rosdep adds.
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src --rosdistro "$ROS_DISTRO" -y
      - name: Build
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build --event-handlers console_direct+
      - name: Test
        env:
          PYTEST_ADDOPTS: --require-ros  # A test that would skip for a missing ROS package fails instead.
        run: |
          source install/setup.bash
          colcon test --event-handlers console_direct+ --return-code-on-test-failure
          colcon test-result --verbose
