"""Trains SB3-Contrib's MaskablePPO against three random players, then measures its win rate.

In the clone:

    pip install ".[gymnasium]" sb3-contrib
    python docs/examples/maskable_ppo.py
"""

import argparse
from pathlib import Path

import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO
from scipy.stats import binomtest
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

ENV_ID = "powergrid_jax.interop.gymnasium:PowerGrid-v0"
# This reward pays in every round, which a short run needs.
GAME = {"num_players": 4, "reward": "pytag"}
TRAINING_GAMES = 32


class CountIllegalMoves(BaseCallback):
    count = 0

    def _on_step(self) -> bool:
        self.count += sum(info["illegal"] for info in self.locals["infos"])
        return True


def train(steps: int, seed: int) -> MaskablePPO:
    envs = make_vec_env(lambda: gymnasium.make(ENV_ID, **GAME), TRAINING_GAMES, seed)
    model = MaskablePPO(
        "MlpPolicy",
        VecNormalize(envs, norm_obs=False),
        n_steps=128,
        batch_size=256,
        n_epochs=4,
        learning_rate=5e-4,
        gae_lambda=0.9,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [128, 128]},
        seed=seed,
        device="cpu",
        verbose=1,
    )
    illegal = CountIllegalMoves()
    model.learn(steps, callback=illegal, log_interval=10)
    print(f"Trained for {model.num_timesteps:,} steps, with {illegal.count} illegal moves")
    return model


def evaluate(model: MaskablePPO, games: int, seed: int) -> None:
    """Counts the first game in each slot and waits for all, or short games would be favoured."""
    envs = gymnasium.make_vec(ENV_ID, games, **GAME)
    observations, info = envs.reset(seed=seed)
    playing, wins, cut_off, illegal = np.ones(games, bool), 0, 0, 0
    while playing.any():
        masks = info["action_mask"].astype(bool)
        actions, _ = model.predict(observations, action_masks=masks, deterministic=True)
        observations, _, terminated, truncated, info = envs.step(actions)
        wins += int((info["win"][playing] == 1).sum())
        cut_off += int(truncated[playing].sum())
        illegal += int(info["illegal"].sum())
        playing &= ~(terminated | truncated)

    low, high = binomtest(wins, games).proportion_ci(method="wilson")
    print(
        f"Won {wins / games:.1%} of {games:,} games outright (95% interval {low:.1%} to "
        f"{high:.1%}); its share is {1 / GAME['num_players']:.0%}. "
        f"{cut_off} truncated, {illegal} illegal moves"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=300_000, help="(default: 300000)")
    parser.add_argument("--games", type=int, default=1000, help="to evaluate on (default: 1000)")
    parser.add_argument("--seed", type=int, default=0, help="(default: 0)")
    parser.add_argument("--out", type=Path, metavar="FILE.zip", help="save the model in a new file")
    options = parser.parse_args()
    if min(options.steps, options.games) < 1 or options.seed < 0:
        parser.error("--steps and --games must be at least 1, and --seed at least 0")
    if options.out and (options.out.exists() or options.out.suffix != ".zip"):
        parser.error(f"--out {options.out} must be a new file whose name ends in .zip")

    model = train(options.steps, options.seed)
    if options.out:
        model.save(options.out)
    evaluate(model, options.games, options.seed + TRAINING_GAMES)  # none that it trained on


if __name__ == "__main__":
    main()
