"""Thin ROS nodes around the stages. The only importer of rclpy."""
