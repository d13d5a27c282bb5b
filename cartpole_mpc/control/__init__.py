"""The MPC, the MRT and what passes between them. Nothing here knows of ROS."""
