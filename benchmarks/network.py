"""The MPC on another host, with 20% packet loss and then a 2 s partition.

The hosts are two network namespaces that this script makes, so it needs root, ip and nft.

Targets: the pole leans by 0.1 rad at most. If a policy fits one packet, the MRT ends up tracking.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack

from checks import at_most, expect, finish

ONE_PACKET = 14  # nodes of a policy
ADDRESSES = {"rig": "10.77.0.1", "mpc": "10.77.0.2"}


def run(command, **options):
    subprocess.run(command.split(), check=True, text=True, **options)


def make_hosts():
    spaces = {host: f"cartpole-{host}-{os.getpid()}" for host in ADDRESSES}
    with ExitStack() as stack:
        for space in spaces.values():
            run(f"ip netns add {space}")
            stack.callback(run, f"ip netns delete {space}")
        run(f"ip -n {spaces['rig']} link add wire type veth peer name wire netns {spaces['mpc']}")
        for host, space in spaces.items():
            run(f"ip -n {space} address add {ADDRESSES[host]}/24 dev wire")
            for device in ("lo", "wire"):
                run(f"ip -n {space} link set {device} up")
        inside = ["ip", "netns", "exec", spaces["rig"], sys.executable, __file__]
        return subprocess.run([*inside, *spaces.values()]).returncode


def drop(spaces, percent):
    """Lose IP packets on arrival at each host, before fragments are put together."""
    rules = f"""flush ruleset
    table ip loss {{
      chain arrive {{
        type filter hook prerouting priority -500;
        iifname "wire" numgen random mod 1000 < {min(10 * percent, 999)} drop
        {'iifname "wire" drop' * (percent == 100)}
      }}
    }}"""
    for space in spaces:
        run(f"ip netns exec {space} nft -f -", input=rules)


def measure(spaces, nodes):
    from nodes import UPRIGHT, Float64MultiArray, Rig, executable, target, tilt

    os.environ["ROS_STATIC_PEERS"] = ";".join(ADDRESSES.values())
    with Rig() as rig:
        policies = rig.watch("mpc_policy", Float64MultiArray)
        rig.start("simulator_node", "mrt_node", keys=UPRIGHT)
        # With its own /dev/shm, so that nothing can go round the wire.
        apart = ["sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "sh"]
        apart += [executable("mpc_node"), "--ros-args", "-p", f"mpc.policy_nodes:={nodes}"]
        rig.spawn("mpc_node", ["ip", "netns", "exec", spaces[1], *apart])
        rig.await_health("tracking")
        for percent, seconds, position in (0, 4, 0.3), (20, 15, -0.3), (100, 2, 0.3), (20, 10, 0.3):
            drop(spaces, percent)
            rig.publish("mpc_target", target((0, position)), listeners=2)
            for series in (rig.states, policies, rig.seen["/diagnostics"]):
                series.clear()
            time.sleep(seconds)
            rig.poll()
            statuses = [
                s for m in rig.seen["/diagnostics"] for s in m.status if s.name == "/mrt_node"
            ]
            modes = [status.values[0].value for status in statuses]
            lean = max(tilt(state.position[1]) for state in rig.states)
            print(
                f"{percent}% loss for {seconds} s:",
                f"{len(policies) / seconds:.0f} policies a second,",
                f"tilt at most {lean:.3f} rad,",
                f"cart at {rig.states[-1].position[0]:.2f} for {position},",
                f"modes {list(dict.fromkeys(modes))}",
            )
            at_most("the tilt (rad)", lean, 0.1)
        expect(nodes > ONE_PACKET or modes[-1] == "tracking", "it tracks again")


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(make_hosts())
    for nodes in (ONE_PACKET, 101):  # and the whole plan
        print(f"mpc.policy_nodes = {nodes}")
        drop(sys.argv[1:], 0)
        measure(sys.argv[1:], nodes)
    finish()
