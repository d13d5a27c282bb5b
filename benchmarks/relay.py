"""The least that an rclpy node can do: answer each measurement with a constant command."""

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

rclpy.init()
node = rclpy.create_node("relay")
publisher = node.create_publisher(JointState, "effort_command", 10)
command = JointState(name=["slider"], effort=[0.0])


def answer(message):
    command.header.stamp = message.header.stamp
    publisher.publish(command)


node.create_subscription(JointState, "joint_states", answer, qos_profile_sensor_data)
rclpy.spin(node)
