"""Our airframe behind ArduPilot's own simulator, through its JSON physics backend."""

from pathlib import Path

PARAMETERS = Path(__file__).with_name("aerosonde.parm")
