"""Runs users' Python plugins and hooks, whose public face is `seatrial.plugin`. No other package calls their code."""
