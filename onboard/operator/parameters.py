"""Settings and status as MAVLink parameters, which any ground station can show."""

from collections.abc import Callable

from onboard.link.messages import COMPANION, Layout, Message, mavlink

VALUE = Layout("param_value", "param_value param_count param_index param_id param_type")
SET = Layout("param_set", "param_value target_system target_component param_id param_type")
READ = Layout("param_request_read", "param_index target_system target_component param_id")
READ_ALL = Layout("param_request_list", "target_system target_component")
REQUESTS = (SET.id, READ.id, READ_ALL.id)

SETTINGS = {"SH_STANDOFF": "standoff_m", "SH_ABOVE": "above_m", "SH_APPROVAL": "approval_s", "SH_BERTH": "berth_m"}
STATUS = ("SH_STATE", "SH_FAULTS", "SH_ORDER", "SH_MODE", "SH_FOLLOWED", "SH_TRACKS", "SH_APPROVED")
NAMES = (*SETTINGS, *STATUS)


class Parameters:
    """`change` is given the name of a field of `Terms`, a value, and the sender's system id."""

    def __init__(self, system: int, change: Callable[[str, float, int], None]) -> None:
        self._system, self._change = system, change
        self._asked: set[int] = set()
        self._told: list[float] = []  # empty until a ground station has shown an interest

    def read(self, message_id: int, sender: int, payload: bytes) -> None:
        if message_id == READ_ALL.id:
            if self._is_ours(*READ_ALL.unpack(payload)):
                self._asked.update(range(len(NAMES)))
            return
        number, system, component, raw, *_ = (SET if message_id == SET.id else READ).unpack(payload)
        name = raw.partition(b"\0")[0].decode("latin-1")
        if message_id == READ.id and number >= 0:  # an index means something only to one component
            name = NAMES[number] if number < len(NAMES) and component == COMPANION else ""
        if self._is_ours(system, component) and name in NAMES:
            self._asked.add(NAMES.index(name))
            if message_id == SET.id and name in SETTINGS:
                self._change(SETTINGS[name], number, sender)

    def answer(self, values: list[float]) -> list[Message]:
        """At most one of `values`, which are in the order of `NAMES`: one that was asked for, or has changed."""
        if self._told:
            self._asked.update(index for index, value in enumerate(values) if value != self._told[index])
        if not self._asked:
            return []
        self._told, index = values, min(self._asked)
        self._asked.remove(index)
        return [VALUE(values[index], len(NAMES), index, NAMES[index].encode(), mavlink.MAV_PARAM_TYPE_REAL32)]

    def _is_ours(self, system: int, component: int) -> bool:
        return system in (0, self._system) and component in (0, COMPANION)
