"""How far a person's joints turn, and about which axes.

Turns are rotation vectors in degrees for the left side of a T-pose, palms down, with x to its left,
y up and z ahead. The right side mirrors them. The joints of a spine or neck share theirs.
"""

Turn = tuple[float, float, float]

EXTREMES: dict[str, dict[str, Turn]] = {
    "arms overhead": {"shoulder": (0, 0, 20), "arm": (0, 0, 60)},
    "arms down": {"shoulder": (0, 0, -5), "arm": (0, 0, -75)},
    "arms forward": {"shoulder": (0, -15, 0), "arm": (0, -85, 0)},
    "arms back": {"shoulder": (0, 15, 0), "arm": (0, 30, 0)},
    "arms twisted in": {"arm": (60, 0, 0)},
    "arms twisted out": {"arm": (-80, 0, 0)},
    "elbows bent": {"forearm": (0, -135, 0)},
    "forearms twisted in": {"forearm": (50, 0, 0)},
    "forearms twisted out": {"forearm": (-50, 0, 0)},
    "wrists twisted in": {"hand": (75, 0, 0)},
    "wrists twisted out": {"hand": (-85, 0, 0)},
    "wrists bent down": {"hand": (0, 0, -70)},
    "wrists bent back": {"hand": (0, 0, 60)},
    "wrists bent in": {"hand": (0, -20, 0)},
    "wrists bent out": {"hand": (0, 30, 0)},
    "fists": {"finger": (0, 0, -80), "thumb": (20, 30, -20)},
    "thighs raised": {"thigh": (-105, 0, 0)},
    "thighs back": {"thigh": (25, 0, 0)},
    "legs apart": {"thigh": (0, 0, 45)},
    "legs twisted in": {"thigh": (0, -35, 0)},
    "legs twisted out": {"thigh": (0, 45, 0)},
    "knees bent": {"shin": (135, 0, 0)},
    "feet pointed": {"foot": (45, 0, 0), "toe": (20, 0, 0)},
    "feet raised": {"foot": (-25, 0, 0), "toe": (-45, 0, 0)},
    "bent forward": {"spine": (65, 0, 0)},
    "bent back": {"spine": (-30, 0, 0)},
    "leaning left": {"spine": (0, 0, -30), "neck": (0, 0, -20), "head": (0, 0, -15)},
    "leaning right": {"spine": (0, 0, 30), "neck": (0, 0, 20), "head": (0, 0, 15)},
    "turned left": {"spine": (0, 45, 0), "neck": (0, 35, 0), "head": (0, 40, 0)},
    "turned right": {"spine": (0, -45, 0), "neck": (0, -35, 0), "head": (0, -40, 0)},
    "looking down": {"neck": (25, 0, 0), "head": (25, 0, 0)},
    "looking up": {"neck": (-25, 0, 0), "head": (-30, 0, 0)},
}

SHARED = ("spine", "neck")

LIMBS: dict[str, tuple[str, Turn]] = {
    "arm": ("forearm", (1, 0, 0)),
    "forearm": ("hand", (1, 0, 0)),
    "thigh": ("shin", (0, -1, 0)),
    "shin": ("foot", (0, -1, 0)),
}
"""For each long bone, the joint at its end and its direction in a T-pose. Parents come first."""
