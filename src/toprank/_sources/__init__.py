"""Each kind of scores, behind one interface: `ScoreSource`."""
