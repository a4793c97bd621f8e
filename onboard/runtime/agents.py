"""The agent that flies each kind of bundle."""

from onboard.inference.bundle import Bundle
from onboard.runtime.agent import Agent
from onboard.runtime.setup import Setup
from onboard.runtime.shadow_agent import ShadowAgent


def make_agent(bundle: Bundle, setup: Setup) -> Agent:
    return (ShadowAgent if bundle.manifest.task == "shadow" else Agent)(bundle, setup)
