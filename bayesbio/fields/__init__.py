"""Tools for fields of biostatistics. Each module makes ordinary models, and tables and plots of their fits."""
