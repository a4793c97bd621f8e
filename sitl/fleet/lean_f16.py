"""JSBSim's own f16, rewritten so that with its gear up it flies the same to the last bit, for less work."""

from xml.etree.ElementTree import Element, SubElement

_IDLE = {
    *("hook", "pushback", "Hook", "Canopy", "Landing Gear", "aero/coefficient/CDgear"),
    # These only say where to draw a surface.
    *("fcs/left-aileron-control", "fcs/right-aileron-control", "fcs/dht-left-pos-rad", "fcs/dht-right-pos-rad"),
    *("fcs/lef-pos-norm", "fcs/lef-control", "fcs/lef-pos-deg", "fcs/speedbrake-position-normalizer"),
}
# With the override and the speed brake's lever off, each of these only passes on another's value.
_RELAYS = {
    "fcs/roll-rate-command-switch": "fcs/roll-rate-command",
    "fcs/pitch-scheduler-switch": "fcs/pitch-scheduler",
    "fcs/speedbrake-initiate": "fcs/speedbrake-alpha-limiter",
    "fcs/speedbrake-scheduler": "fcs/speedbrake-alpha-limiter",
}
_ALWAYS = {"gear/gear-pos-norm eq 0", "fcs/gear-wow eq 0"}
_NEVER = "fcs/gear-wow eq 1"
# JSBSim multiplies from the left, so the leading factors that products share can be multiplied once.
_FORCE = ("aero/qbar-psf", "metrics/Sw-sqft")
_SHARED = {
    "aero/function/qSb": (*_FORCE, "metrics/bw-ft"),
    "aero/function/qSc": (*_FORCE, "metrics/cbarw-ft"),
    "aero/function/qS": _FORCE,
}


def make_lean(aircraft: Element) -> None:
    for parent in list(aircraft.iter()):
        parent[:] = [child for child in parent if not _idle(child)]
    for source in aircraft.iter("input"):
        source.text = _RELAYS.get(source.text or "", source.text)
    for test in aircraft.iter("test"):
        test.text = "\n".join(line for line in (test.text or "").splitlines() if line.strip() not in _ALWAYS)
    (aerodynamics,) = aircraft.findall("aerodynamics")
    for name, factors in _SHARED.items():
        _share(aerodynamics, name, factors)


def _idle(part: Element) -> bool:
    name = part.get("name", part.get("file"))
    return name in _IDLE or name in _RELAYS or part.tag == "contact" or _NEVER in (part.text or "")


def _share(aerodynamics: Element, name: str, factors: tuple[str, ...]) -> None:
    aerodynamics.insert(0, function := Element("function", name=name))
    shared = SubElement(function, "product")
    for factor in factors:
        SubElement(shared, "property").text = factor
    for product in aerodynamics.iterfind("axis/function/product"):
        if tuple(each.text for each in product[: len(factors)]) == factors:
            del product[1 : len(factors)]
            product[0].text = name
