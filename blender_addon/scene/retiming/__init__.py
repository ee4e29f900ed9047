"""Moves keys, strips and all else that lies on the timeline, for Retime, Shift Time and slowed effects."""
