"""Turns whatever a caller passes into checked arrays. Each rule about input is written here, once."""
