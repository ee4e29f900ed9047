"""The words for `motion/causes/file.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import file as c
from .text import listed

_OVERRIDES = "which overrides the baked keys: remove or disable it"
_RIVALS = {
    c.Rival.CONSTRAINT: f"the constraint {{}}, {_OVERRIDES}",
    c.Rival.ANIMATED_CONSTRAINT: "the animated constraint {}, which its start pose leaves out: use a parent",
    c.Rival.BONE_LIMIT: (
        "a Limit Rotation on the bone {}, which stops the gun wherever the turret's limits are wider: "
        "set those alike, and disable it"
    ),
    c.Rival.RIGID_BODY: f"a rigid body, {_OVERRIDES}",
    c.Rival.DRIVER: f"a driver on its transform, {_OVERRIDES}",
    c.Rival.BLENDING: (
        "an Action Blending or Influence that mixes with the baked keys: reset it in the NLA editor"
    ),
    c.Rival.SOLO_TRACK: f"a solo NLA track, {_OVERRIDES}",
    c.Rival.TRACK: "the NLA track {} above its bake, which overrides that: mute it, or have it Add",
    c.Rival.NLA_OFF: "its NLA turned off, and that is where a rig's bake plays: turn it on in the NLA editor",
    c.Rival.ACTIVE_CLIP: (
        "keys on its location or rotation in its active clip, which override the bake: delete them"
    ),
}


def clause(cause: Cause, meters: float) -> str | None:
    match cause:
        case c.Contested():
            return f"has {_RIVALS[cause.rival].format(cause.name)}"
        case c.TargetFollowsBack():
            return (
                f"aims at {cause.target}, which follows {cause.leader} by a constraint or driver, while "
                f"{cause.leader} depends on that aim: choose a Target that does not, or key one by hand"
            )
        case c.MissingSound():
            return f"has the Sound {cause.sound}, whose file {cause.file} is missing"
        case c.BlockedDrivers():
            return (
                "Blender has blocked this file's Python drivers, so what they move stands still: "
                "if you trust the file, allow its scripts, or give the command -y"
            )
        case c.AlsoBaked():
            return f"Also baked {listed(cause.names)}, which the chosen objects depend on or damage"
    return None
