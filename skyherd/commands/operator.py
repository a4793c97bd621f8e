"""`skyherd operator`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from onboard.core.errors import UserError
from skyherd.options import Json, check_duration, system_ids
from skyherd.output import printable, show

if TYPE_CHECKING:
    from onboard.operator.client import Client

Action = Literal["list", "approve", "revoke", "hold", "resume", "recall", "engage", "release"]

_REFUSALS = {
    "BAD_NUMBER": "a number is out of range",
    "NO_SUCH_TRACK": "no such track is being heard",
    "NOT_A_UAV": "the track is not reported as a UAV",
}
_RESULTS = {
    "ACCEPTED": "accepted",
    "TEMPORARILY_REJECTED": "the vehicle is not armed, in GUIDED and free of faults",
    "UNSUPPORTED": "this runtime does not fly a shadow bundle",
}


def operator(
    action: Annotated[
        Action, typer.Argument(help="`recall` also ends every approval; `resume` ends a hold or recall.")
    ],
    connect: Annotated[list[str], typer.Option(help="A link to the vehicles, as for `run`. It may be repeated.")],
    track: Annotated[str | None, typer.Argument(help="Its number in the list, or 0x and hex; `revoke all`.")] = None,
    system: Annotated[
        str, typer.Option(help="Only these vehicles, such as 1,2. The default is all that are heard.")
    ] = "",
    seconds: Annotated[
        int | None, typer.Option(min=1, max=3600, help="How long an approval lasts; each vehicle's setting by default.")
    ] = None,
    key: Annotated[Path | None, typer.Option(help="A signing key file; required off loopback.")] = None,
    wait: Annotated[float, typer.Option(callback=check_duration, help="Seconds to wait for each answer.")] = 5.0,
    as_json: Json = False,
) -> None:
    """List tracks, approve or revoke one, or hold or recall the team. Exits with 1 unless every vehicle obeys."""
    from onboard.link.lease import leased_signer
    from onboard.link.link import Link
    from onboard.link.url import Url
    from onboard.operator.client import COMPONENT, SYSTEM, Client

    if seconds and action != "approve":
        raise UserError("--seconds is for `approve`")
    number, wanted, urls = _track(action, track), set(system_ids(system, "--system")), [*map(Url.parse, connect)]
    with contextlib.ExitStack() as resources:
        signer = resources.enter_context(leased_signer(key, SYSTEM)) if key else None
        clients: dict[int, Client] = {}
        silences = []
        for url in urls:  # one dead link must not keep a recall from the other vehicles
            try:
                client = Client(resources.enter_context(contextlib.closing(Link(url, SYSTEM, signer, COMPONENT))), wait)
                clients |= {each: client for each in client.runtimes() if each in wanted or not wanted}
            except UserError as silence:
                silences.append(str(silence))
        silences += [f"vehicle {each} was not heard" for each in sorted(wanted - clients.keys())]
        if not clients:
            raise UserError(silences[0])
        vehicles = [
            {"vehicle": each}
            | (_list(client, each) if action == "list" else _order(client, each, action, number, seconds))
            for each, client in sorted(clients.items())
        ]
    answers = {each["answer"] for each in vehicles}
    if len(answers) == 1 and not answers & {"accepted", "no answer"}:
        raise UserError(f"`{action}` was refused: {answers.pop()}")
    if as_json:
        show({"vehicles": vehicles, "unheard": silences}, as_json)
    else:
        _describe(vehicles, silences)
    if silences or answers != {"accepted"}:
        raise typer.Exit(1)


def _track(action: Action, text: str | None) -> int:
    from onboard.runtime.setup import MAX_ADDRESS

    if (text is None) == (action in ("approve", "revoke")):
        raise UserError(f"`{action}` takes {'a track, from `list`' if text is None else 'no track'}")
    if text is None or (action == "revoke" and text.lower() == "all"):
        return 0
    with contextlib.suppress(ValueError):
        if 0 < (number := int(text, 16 if text.lower().startswith("0x") else 10)) <= MAX_ADDRESS:
            return number
    raise UserError(f"a track is a number from 1 to {MAX_ADDRESS}, or 0x and hexadecimal digits, not {text!r}")


def _order(client: "Client", system: int, action: Action, track: int, seconds: int | None) -> dict[str, Any]:
    from onboard.operator.protocol import command_for

    return {"answer": _answer(client.command(system, *command_for(action, track), seconds or 0))}


def _answer(answer: tuple[int, int] | None) -> str:
    from onboard.link.messages import mavlink
    from onboard.operator.protocol import Refusal

    if answer is None:
        return "no answer"
    refusals = {Refusal[name].value: text for name, text in _REFUSALS.items()}
    results = {getattr(mavlink, f"MAV_RESULT_{name}"): text for name, text in _RESULTS.items()}
    return refusals.get(answer[1]) or results.get(answer[0], f"MAV_RESULT {answer[0]}")


def _list(client: "Client", system: int) -> dict[str, Any]:
    from onboard.operator.protocol import LIST, Category, Order, Source
    from onboard.runtime.supervisor import State
    from onboard.shadow.modes import Mode

    def name(kind: Any, value: int) -> str:
        return next((str(each.name) for each in kind if each == value), str(value))

    if (answer := _answer(client.command(system, LIST))) != "accepted":
        return {"answer": answer}
    if (page := client.listing(system)) is None:
        return {"answer": _answer(None)}
    tracks = [
        {
            "track": row.track,
            "category": name(Category, row.category),
            "source": name(Source, row.source),
            "approved_s": row.approved_s,
            "lat_deg": row.lat_e7 / 1e7,
            "lon_deg": row.lon_e7 / 1e7,
            "altitude_m": row.altitude_m,
            "speed_mps": row.speed_mps,
            "course_deg": 2 * row.course_2deg,
        }
        for row in page.rows
    ]
    doing = {"state": name(State, page.state), "order": name(Order, page.order), "mode": name(Mode, page.mode)}
    return {"answer": answer, **doing, "followed": page.followed or None, "tracks": tracks}


def _describe(vehicles: list[dict[str, Any]], silences: list[str]) -> None:
    for each in vehicles:
        if "tracks" not in each:
            print(f"vehicle {each['vehicle']}: {each['answer']}")
            continue
        doing = f"{each['mode']} {each['followed'] or ''}".strip()
        print(f"vehicle {each['vehicle']}: {each['state']}, order {each['order']}, mode {doing}")
        for row in each["tracks"]:
            approved = f"  approved for {row['approved_s']} s" if row["approved_s"] else ""
            print(
                f"  {row['track']:>8}  {row['category']:<7}  {row['source']:<9}"
                f"  {row['lat_deg']:.5f} {row['lon_deg']:.5f}"
                f"  {row['altitude_m']:>5} m  {row['speed_mps']:>3} m/s  {row['course_deg']:03}°{approved}"
            )
    for silence in silences:
        print(printable(silence))
