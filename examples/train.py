"""Train a swing-up on 256 of Rig-v0 with an evolution strategy, and run it on the rig as a law.

python examples/train.py                              # writes policy.npy
cartpole-mpc up dc_cart --law examples/train.py --set plant.mass_error=0.1

The method is that of Salimans and others (2017). It needs only NumPy and Gymnasium.
"""

import numpy as np

from cartpole_mpc import observation

POLICY = "policy.npy"
REPEAT = 4  # periods for which each action is held
LEANS = np.linspace(0, np.pi, 8)  # rad from the top: each has gains of its own
POPULATION = 256
SPREAD = 0.7  # of the weights that are tried
RATE = 0.4
RANGES = {
    "cart.mass": (0.42, 0.58),
    "pole.mass": (0.1, 0.14),
    "pole.centre": (0.19, 0.21),
    "slider.friction": (1.2, 1.8),
    "slider.gain": (0.9, 1.1),
    "delay": (0, 0.025),  # between processes, a command comes late
}


def policy(weights, seen):
    """Actions [..., 1] from gains [..., leans, 6] for each observation [..., 5].

    Each term is zero at the target, so no error of training can shift where the rig rests.
    """
    cart, sine, cosine, speed, spin = seen.T
    terms = np.array([cart, sine, 1 - cosine, speed, spin, spin**3 / 4]).T
    nearness = np.exp(-(((np.arccos(cosine)[..., None] - LEANS) / LEANS[1]) ** 2))
    return np.tanh(nearness[..., None, :] @ weights @ terms[..., None])[..., 0]


def law(task):
    weights = np.load(POLICY)
    limit = task.joints["slider"].max_voltage
    held = {"at": -np.inf}

    def act(t, x):
        if not 0 <= (t - held["at"]) * task.mrt.rate < REPEAT - 0.5:
            held.update(at=t, command=limit * policy(weights, observation(task, x)))
        return held["command"]

    return act


def scores(envs, population, rng):
    """Of one episode for each policy. Its two halves meet the same rigs and the same starts."""
    pairs = len(population) // 2
    starts = rng.normal(0, [0.1, 0.1, 0, 0], (pairs, 4))
    starts[::2, 1] = np.pi  # the others begin near the top, and score only until they fall
    seeds = rng.integers(2**31, size=pairs).tolist()
    seen, _ = envs.reset(seed=seeds + seeds, options={"state": np.vstack([starts, starts])})
    total, counts = np.zeros(len(population)), np.ones(len(population), bool)
    for _ in range(envs.spec.max_episode_steps):
        seen, reward, *_, info = envs.step(policy(population, seen))
        cart, pole, _, spin = info["state"].T
        counts[1::2] &= abs(pole[1::2]) < 0.6
        # The rig's own reward hardly minds a few centimetres, and pays a little for whirling.
        total += counts * reward * (1 - abs(cart)) / (1 + (spin / 5) ** 2)
    return total / envs.spec.max_episode_steps


def train(generations=200, seed=0):
    import gymnasium

    rig = {"task": "dc_cart", "randomize": RANGES, "action_repeat": REPEAT, "duration": 4}
    envs = gymnasium.make_vec("cartpole_mpc.gym:Rig-v0", POPULATION, **rig)
    rng = np.random.default_rng(seed)
    weights = np.zeros((len(LEANS), 6))
    momentum = np.zeros_like(weights)
    for generation in range(generations):
        changes = rng.normal(size=(POPULATION // 2, *weights.shape))
        changes = np.concatenate([changes, -changes])
        scored = scores(envs, weights + SPREAD * changes, rng)
        ranks = scored.reshape(-1, 2).argsort(axis=0).argsort(axis=0)  # among those of like starts
        gradient = np.tensordot(ranks.ravel(), changes, 1)
        momentum += (gradient / gradient.std() - momentum) / 2
        weights += RATE * (1 - generation / generations) * momentum
        below, above = scored.reshape(-1, 2).mean(axis=0)
        print(f"generation {generation}: {below:.2f} from below, {above:.2f} from above")
    np.save(POLICY, weights)


if __name__ == "__main__":
    train()
