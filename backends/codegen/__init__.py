"""What the three emitters share."""
