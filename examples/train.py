"""Train a swing-up in Rig-v0 with Stable-Baselines3's SAC, and run it on the rig as a law.

pip install stable-baselines3
python examples/train.py                              # writes policy.npz
cartpole-mpc up dc_cart --law examples/train.py --set plant.mass_error=0.1
"""

import numpy as np

from cartpole_mpc import observation

POLICY = "policy.npz"
REPEAT = 6  # periods for which each action is held


def law(task):
    """The trained network in NumPy, so that the rig needs no PyTorch."""
    arrays = list(np.load(POLICY).values())
    *hidden, (last_weights, last_bias) = zip(arrays[::2], arrays[1::2], strict=True)
    limit = task.joints["slider"].max_voltage
    held = {"at": -np.inf}

    def act(t, x):
        if not 0 <= (t - held["at"]) * task.mrt.rate < REPEAT - 0.5:
            values = observation(task, x)
            for weights, bias in hidden:
                values = np.maximum(weights @ values + bias, 0)
            held.update(at=t, command=limit * np.tanh(last_weights @ values + last_bias))
        return held["command"]

    return act


def train(steps=50_000):
    import gymnasium
    import torch
    from stable_baselines3 import SAC

    torch.set_num_threads(1)
    env = gymnasium.make(
        "cartpole_mpc.gym:Rig-v0", task="dc_cart", randomize=0.1, action_repeat=REPEAT
    )
    agent = SAC(
        "MlpPolicy",
        env,
        learning_rate=1e-3,
        gamma=0.98,
        train_freq=2,
        policy_kwargs={"net_arch": [64, 64]},
        seed=0,
        verbose=1,
    )
    agent.learn(steps, log_interval=20)
    layers = [*agent.actor.latent_pi.parameters(), *agent.actor.mu.parameters()]
    np.savez(POLICY, *(layer.detach().numpy() for layer in layers))


if __name__ == "__main__":
    train()
