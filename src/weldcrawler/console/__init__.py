"""The operator's page and the review workbench. They reach a robot only by a `RobotLink`."""
