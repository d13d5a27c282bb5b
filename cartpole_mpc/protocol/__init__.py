"""What the nodes say to each other, free of ROS."""
