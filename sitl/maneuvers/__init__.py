"""Scripted manoeuvres on JSBSim, which the manoeuvre filter is fitted to and tested on."""
