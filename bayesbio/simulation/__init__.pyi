from .calibration import calibrate as calibrate
from .simulation import simulate as simulate
