"""A policy's inputs, grouped under names that a person knows."""

from fnmatch import fnmatchcase

from onboard.observation.features import Feature

MEMORY = "what the policy remembered"

# The first topic with a pattern that matches has the input.
_TOPICS = {
    "other aircraft nearby": "conflict_*",
    "the intruder's predicted position": "ahead?_forward ahead?_right ahead?_down ahead?_body_*",
    "the intruder's predicted velocity": "ahead?_*_speed",
    "the intruder's bearing": "bearing* nose_angle now_forward now_right now_body_azimuth",
    "the intruder's relative height": "elevation* height_difference now_down now_body_elevation",
    "the intruder's range": "range",
    "the closing speed": "closing_*",
    "the intruder's turn or acceleration": "track_load track_turn track_speed_change *track_*acceleration* swing",
    "the intruder's course and speed": "tail_angle aspect now_*_speed track_*",
    "the intruder's latest reports": "surprise_* report_age",
    "the distance from the station": "error_*",
    "the kind of station": "orbiting distance",
    "the wind": "*wind_*",
    "the classical follower's demand": "classical_*",
    "its own last demand": "last_*",
    "its own altitude": "altitude",
    "its own speed": "airspeed forward_speed speed_change",
    "its own climb": "climb_* pitch",
    "its own bank": "roll*",
    "its own heading": "heading_*",
    "its own pull and slip": "pitch_rate load angle_of_attack sideslip side_speed",
    "the safety monitor's state": "in_recovery",
}


def topic_of(feature: Feature) -> str:
    """An input that no topic has stands under its own name."""
    for topic, patterns in _TOPICS.items():
        if any(fnmatchcase(feature.name, pattern) for pattern in patterns.split()):
            return topic
    return feature.name
