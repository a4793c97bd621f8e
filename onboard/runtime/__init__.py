"""The pilot on one vehicle, behind MAVLink."""
