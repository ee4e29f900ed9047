"""A rig's clips and acting: what is read of them, and the NLA strips that play them."""
