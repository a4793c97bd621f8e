"""The bundle that ships with the base install, and settings that fly it."""

from pathlib import Path

SHADOW = Path(__file__).parent / "shadow"
SETTINGS = SHADOW.with_suffix(".toml")
