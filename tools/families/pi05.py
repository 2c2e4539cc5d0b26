from families.pi0 import Pi

FAMILY = Pi
