"""How much input is accepted. Each limit is far above what a study brings, and is stated in docs/data.md."""

MAX_BYTES = 1 << 30
MAX_DEPTH = 32
# For values that a few characters can ask for: `1:n`, `rep(0, n)`, `y[,n]`, a far corner of a sheet.
MAX_GENERATED_VALUES = 50_000_000
