"""A MAVLink endpoint: frames in, messages out, and a count of what was dropped."""

from collections.abc import Iterable

from onboard.core.errors import UserError
from onboard.link.frames import Decoder, Encoder, Frame
from onboard.link.messages import COMPANION, Message
from onboard.link.signing import Signer
from onboard.link.transports import READ_SIZE, open_transport
from onboard.link.url import Url

_MAX_READS = 256
_MAX_DISCARDS = 64


class Link:
    def __init__(self, url: Url, system: int, signer: Signer | None = None, component: int = COMPANION) -> None:
        if signer is None and url.needs_signing():
            raise UserError(f"{url} is not on loopback, so it needs MAVLink signing: give a key file with --key")
        self.url, self.signer = url, signer
        self.transport = open_transport(url)
        self._encoder = Encoder(system, component, signer)
        self._decoder = Decoder(signer, stream=self.transport.stream)
        self._unsent = 0

    def receive(self) -> list[Frame]:
        """What has arrived. The work is bounded: the rest of a flood waits for the next call."""
        transport, frames, allowance = self.transport, [], READ_SIZE
        for _ in range(_MAX_READS):
            try:
                data = transport.read()
            except OSError:
                break
            if decoded := self._decoder.decode(data):
                transport.trust_sender()
                frames += decoded
            if (allowance := allowance - len(data)) <= 0:
                break
        return frames

    def discard(self) -> None:
        """Drop what has queued up while nobody was reading."""
        for _ in range(_MAX_DISCARDS):
            if not self.receive():
                break

    def send(self, messages: Iterable[Message]) -> list[bytes]:
        """Write the messages at once, as one datagram where there are datagrams, and return their frames."""
        frames = self._encoder.encode(messages)
        try:
            if frames:
                self.transport.write(b"".join(frames))
        except OSError:
            self._unsent += len(frames)
        return frames

    def dropped(self) -> dict[str, int]:
        return {"malformed": self._decoder.malformed, "unauthentic": self._decoder.unauthentic, "unsent": self._unsent}

    def close(self) -> None:
        self.transport.handle.close()
