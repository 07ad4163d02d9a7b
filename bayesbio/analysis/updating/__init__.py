"""From prior to posterior: what the prior says, how much it matters, and the next prior."""
