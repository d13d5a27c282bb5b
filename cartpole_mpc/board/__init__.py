"""A microcontroller on a serial port: its lines, its counts and its homing, free of ROS."""
