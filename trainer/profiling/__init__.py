"""The tick written the plain way, which `skyherd profile` times beside the real one."""
