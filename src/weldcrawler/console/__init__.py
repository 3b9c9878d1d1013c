"""The operator's page and its server. They reach the robot only through a `link.Link`."""
