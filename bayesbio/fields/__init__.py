"""Building blocks for fields of biostatistics: each module makes ordinary models, and the figures that go with them."""
