"""Fits the classifier of role-play prompts to examples/prompt_frames.toml: python -m training.prompt_frames"""

import re
import tomllib
from typing import get_args

import numpy as np

from gateway.models.encoders import DefaultEncoder
from gateway.models.network import save_weights
from gateway.nlp.imports.prompt_frames import WEIGHTS, Frame, kernel
from training.examples import FOLDER, clauses

RIDGE = 0.3
SAMPLED = 10  # one in so many of the reader's examples of facts and questions is added to "other"


def train() -> None:
    listed, frames = tomllib.loads((FOLDER / "prompt_frames.toml").read_text(encoding="utf-8")), get_args(Frame)
    rows = [(each.strip(), frame) for frame in frames for each in re.split(r"[|\n]", listed[frame].strip())]
    rows += [(text, "other") for text, label in clauses()[::SAMPLED] if label != "chatter"]
    encoder = DefaultEncoder()
    examples = np.array([encoder.encode_once(text) for text, _ in rows])
    wanted = np.array([[frame == each for each in frames] for _, frame in rows], np.float32)
    weights = np.linalg.solve(kernel(examples @ examples.T) + RIDGE * np.eye(len(rows)), wanted)
    save_weights({"examples": examples.astype(np.float16), "weights": weights.astype(np.float32)}, WEIGHTS)


if __name__ == "__main__":
    train()
