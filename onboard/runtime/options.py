"""The settings file of `skyherd run`. It imports nothing heavy, so that any command can read one quickly."""

import os
from pathlib import Path
from typing import Annotated

import msgspec

from onboard.core import toml_files
from onboard.core.errors import UserError
from onboard.core.settings import Positive, Settings
from onboard.link.url import Url
from onboard.runtime.setup import MAX_TEAM, System, Terms

FORMAT = 1


class Options(Settings, frozen=True):
    format: int = FORMAT
    connect: str | None = None
    system: System = 1
    team: Annotated[tuple[System, ...], msgspec.Meta(max_length=MAX_TEAM)] = ()
    allocator: str = "default"
    bundle: str = "shadow"  # a folder, or the name of a shipped bundle
    key: str | None = None
    fence: str | None = None
    wait_s: Positive = 30.0
    core: int = -1
    shadow: Terms = Terms()

    def overridden(self, **given: object) -> "Options":
        """With those of a command's options that were given."""
        changes = {name: str(v) if isinstance(v, Path) else v for name, v in given.items() if v is not None}
        return msgspec.structs.replace(self, **changes)

    def url(self) -> Url:
        if self.connect is None:
            raise UserError("say where the vehicle is, with --connect or with `connect` in --settings")
        return Url.parse(self.connect)


def load_options(path: Path) -> Options:
    """The file's paths are relative to it, and come back joined to its folder."""
    options = toml_files.load(path, Options, FORMAT, {"allocator", "follower"})
    if options.connect is not None:
        try:
            Url.parse(options.connect)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
    files = {"key": options.key, "fence": options.fence}
    if "/" in options.bundle or os.path.isdir(toml_files.locate(path.parent, options.bundle)):
        files["bundle"] = options.bundle
    return options.overridden(**{key: toml_files.locate(path.parent, file) for key, file in files.items() if file})
