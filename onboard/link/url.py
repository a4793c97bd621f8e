"""Where a link goes, written as pymavlink and MAVProxy write it."""

import ipaddress
import re
from typing import NamedTuple

from onboard.core.errors import UserError

LOOPBACK = "127.0.0.1"
FORMS = "udpin:[HOST:]PORT, udpout:[HOST:]PORT, tcp:[HOST:]PORT or serial:DEVICE[,BAUD]"

_NETWORK = re.compile(r"(udp|udpin|udpout|tcp):(?://)?(?:([\w.-]*):)?(\d{1,5})", re.IGNORECASE | re.ASCII)
_SERIAL = re.compile(r"(?:serial:|(?=/))(.+?)(?:,([1-9]\d{2,6}))?", re.IGNORECASE | re.ASCII)


class Url(NamedTuple):
    scheme: str  # udpin, udpout, tcp or serial
    place: str  # a host or a device
    number: int  # a port or a baud rate

    @classmethod
    def parse(cls, text: str) -> "Url":
        if (match := _NETWORK.fullmatch(text)) and 0 < int(match[3]) < 65_536:
            scheme = match[1].lower()
            return cls("udpin" if scheme == "udp" else scheme, match[2] or LOOPBACK, int(match[3]))
        if match := _SERIAL.fullmatch(text):
            return cls("serial", match[1], int(match[2] or 115_200))
        raise UserError(f"cannot read the link {text!r}: write {FORMS}")

    def needs_signing(self) -> bool:
        """Any network link that may leave this machine does."""
        if self.scheme == "serial" or self.place.lower() == "localhost":
            return False
        try:
            return not ipaddress.ip_address(self.place).is_loopback
        except ValueError:
            return True

    def __str__(self) -> str:
        return f"{self.scheme}:{self.place}{',' if self.scheme == 'serial' else ':'}{self.number}"
