name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  colcon:
    strategy:
      fail-fast: false
      matrix:
        distro: [jazzy, kilted]
    runs-on: ubuntu-24.04
    container: ros:${{ matrix.distro }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/drone_mcp
      - name: Install the dependencies
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y
          python3 -m venv --system-site-packages python
          touch python/COLCON_IGNORE
          python/bin/pip install -r src/drone_mcp/requirements.txt
          echo "PYTHONPATH=$(echo "$PWD"/python/lib/python3*/site-packages)" >> "$GITHUB_ENV"
      - name: Build
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
      - name: Test
        run: |
          # shellcheck source=/dev/null
          source install/setup.bash
          # Without this, the launch tests could skip and the job would still pass.
          python3 -c 'import launch_ros, launch_testing'
          colcon test --event-handlers console_direct+ --return-code-on-test-failure
          colcon test-result --verbose
