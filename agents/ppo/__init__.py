"""Masked PPO, compiled from the rollout to the last gradient step."""
