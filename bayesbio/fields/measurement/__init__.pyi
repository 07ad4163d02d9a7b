from .corrections import berkson as berkson
from .corrections import classical as classical
from .corrections import misclassified_predictor as misclassified_predictor
from .corrections import misclassified_response as misclassified_response
from .naive import Attenuation as Attenuation
from .naive import attenuation as attenuation
