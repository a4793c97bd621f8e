"""Carrying out an action of `slots` on a mounted root, or on another computer through SSH."""

import contextlib
import json
import os
import shlex
import subprocess
from pathlib import Path
from typing import IO, Any

from export.image import slots
from onboard.core.errors import UserError


def flash(action: str, image: Path | None, root: Path, host: str | None, ssh_config: Path | None) -> dict[str, Any]:
    try:
        with open(image or os.devnull, "rb", buffering=0) as file:
            if image:  # a damaged image must not cost the spare slot
                for _ in slots.read_image(file)[1]:
                    pass
                file.seek(0)
            return _over_ssh(action, file, root, host, ssh_config) if host else slots.act(action, root.resolve(), file)
    except slots.Refusal as refusal:
        raise UserError(str(refusal)) from None
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}") from None


def _over_ssh(action: str, image: IO[bytes], root: Path, host: str, config: Path | None) -> dict[str, Any]:
    """The installer travels in the command, and the image on its standard input."""
    program = shlex.join(["python3", "-I", "-c", Path(slots.__file__).read_text(), action, str(root)])
    command = f"$([ -w {shlex.quote(str(root))} ] || echo sudo -n) {program}"
    options = ["-T", "-o", "ServerAliveInterval=15", *(["-F", str(config)] if config else [])]
    done = subprocess.run(["ssh", *options, "--", host, command], stdin=image, stdout=subprocess.PIPE)
    with contextlib.suppress(ValueError, LookupError):
        answer: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])  # a login script may have spoken first
        if done.returncode in (0, slots.REFUSED):
            if "refused" in answer:
                raise slots.Refusal(f"{host}: {answer['refused']}")
            return answer
    raise slots.Refusal(
        f"ssh {host} ended with status {done.returncode}: it needs python3, and root or sudo without a password"
    )
