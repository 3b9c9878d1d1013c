"""The same stages on a kinematic robot with a drawn camera: no physics, no ROS, no Gazebo."""
