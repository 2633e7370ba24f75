"""Tables written for people."""
